package dev.cistern.jdbc;

/** When a returned connection's server session is put back as it was after initialisation. */
public enum SessionReset {
  /**
   * When the borrower's SQL may have changed the session. Ordinary queries cost nothing. A change
   * made by a trigger, or by a function deep in a query, goes unseen.
   */
  AUTO,
  /** On every return, at the cost of a round trip or two. */
  ALWAYS,
  /** Never. JDBC-level state is still restored, and an open transaction still rolled back. */
  NEVER
}
