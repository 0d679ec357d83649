package dev.cistern.cli.doctor;

/**
 * Something to know about the server, and what to do about it.
 *
 * @param code a name for the kind of finding, on which scripts can rely
 */
record Finding(Severity severity, String code, String problem, String fix) {
  enum Severity {
    SERIOUS,
    WARNING,
    NOTE
  }
}
