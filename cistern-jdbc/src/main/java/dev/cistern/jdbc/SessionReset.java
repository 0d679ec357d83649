package dev.cistern.jdbc;

/** When a returned connection's server session is put back as it was after initialisation. */
public enum SessionReset {
  /**
   * When the borrower's SQL may have changed the session, by itself or through a routine, view or
   * trigger. A session that cannot be reset is replaced. Ordinary queries cost nothing.
   */
  AUTO,
  /** On every return, at the cost of a round trip or two. */
  ALWAYS,
  /** Never. JDBC-level state is still restored, and an open transaction still rolled back. */
  NEVER
}
