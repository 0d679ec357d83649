package dev.cistern.cli.common;

import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Rows of text in columns as wide as their content. */
public final class Table {
  private final String alignment;
  private final List<List<String>> rows = new ArrayList<>();

  /** Starts a table with an {@code l} (left) or an {@code r} (right) for each column. */
  public Table(String alignment) {
    this.alignment = alignment;
  }

  public void row(Object... cells) {
    rows.add(Arrays.stream(cells).map(cell -> Text.line(cell.toString())).toList());
  }

  public void print(PrintWriter out) {
    int[] widths = new int[alignment.length()];
    for (List<String> row : rows) {
      Arrays.setAll(widths, column -> Math.max(widths[column], row.get(column).length()));
    }
    for (List<String> row : rows) {
      StringBuilder line = new StringBuilder();
      for (int column = 0; column < widths.length; column++) {
        String cell = row.get(column);
        String padding = " ".repeat(widths[column] - cell.length());
        line.append("  ").append(alignment.charAt(column) == 'r' ? padding + cell : cell + padding);
      }
      out.println(line.toString().stripTrailing());
    }
  }
}
