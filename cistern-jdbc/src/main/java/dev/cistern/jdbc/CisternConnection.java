package dev.cistern.jdbc;

import java.sql.Connection;

/**
 * A connection borrowed from a {@link CisternDataSource}. Reach it through any framework's wrapper
 * with {@code connection.unwrap(CisternConnection.class)}.
 */
public interface CisternConnection extends Connection {
  /**
   * Declares that this connection is held for long on purpose, so that it is neither reported as a
   * leak nor reclaimed by age. Does nothing once it is closed.
   */
  void expectLongHold();

  /**
   * Closes this connection and has the pool replace it. Unfinished work is rolled back. Does
   * nothing once it is closed.
   */
  void discard();
}
