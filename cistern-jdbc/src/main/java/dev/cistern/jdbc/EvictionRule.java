package dev.cistern.jdbc;

import java.sql.SQLException;

/** Overrules the pool on which errors mean that a connection is broken. */
@FunctionalInterface
public interface EvictionRule {
  /** What becomes of a connection after an error. */
  enum Decision {
    /** The pool's rules for this database decide. */
    DEFAULT,
    /** The error does not evict the connection. */
    KEEP,
    /** The connection is destroyed. */
    EVICT
  }

  /** Judges an error. Runs on the thread that met it, and must be quick. */
  Decision decide(SQLException error);
}
