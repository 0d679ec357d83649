package dev.cistern.jdbc;

/** The mode of a pooler, such as PgBouncer, between this pool and the database. */
public enum Pooler {
  /** None is declared. If there is one, the pool finds it and its mode. */
  NONE,
  /** A connection keeps one server session for as long as it is open. */
  SESSION,
  /** Each transaction may run in another server session. */
  TRANSACTION,
  /** Each statement may run in another server session, and there are no transactions. */
  STATEMENT
}
