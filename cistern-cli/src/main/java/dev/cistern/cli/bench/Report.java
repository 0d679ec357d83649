package dev.cistern.cli.bench;

import java.io.PrintWriter;

/** What a benchmark found. As a record it is its own JSON. */
interface Report {
  void print(PrintWriter out);

  String html();
}
