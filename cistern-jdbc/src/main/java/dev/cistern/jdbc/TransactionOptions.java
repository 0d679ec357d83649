package dev.cistern.jdbc;

import java.sql.Connection;
import java.util.OptionalInt;

/**
 * How {@link CisternDataSource#inTransaction(TransactionOptions, SqlWork)} runs a transaction.
 * Immutable.
 */
public final class TransactionOptions {
  private static final TransactionOptions DEFAULTS =
      new TransactionOptions(OptionalInt.empty(), false, 0);

  private final OptionalInt isolation;
  private final boolean readOnly;
  private final int retries;

  private TransactionOptions(OptionalInt isolation, boolean readOnly, int retries) {
    this.isolation = isolation;
    this.readOnly = readOnly;
    this.retries = retries;
  }

  /** Returns the data source's own isolation and read-only mode, with no retries. */
  public static TransactionOptions defaults() {
    return DEFAULTS;
  }

  /** Returns these options with a level such as {@link Connection#TRANSACTION_SERIALIZABLE}. */
  public TransactionOptions withIsolation(int level) {
    if (level <= Connection.TRANSACTION_NONE) {
      throw new IllegalArgumentException(
          "isolation is %d. Use a level such as Connection.TRANSACTION_SERIALIZABLE."
              .formatted(level));
    }
    return new TransactionOptions(OptionalInt.of(level), readOnly, retries);
  }

  /** Returns these options, asking or no longer asking for a read-only transaction. */
  public TransactionOptions withReadOnly(boolean readOnly) {
    return new TransactionOptions(isolation, readOnly, retries);
  }

  /**
   * Returns these options with up to that many further attempts after a serialization failure or a
   * deadlock. The work then runs more than once, so it must have no effect outside the database.
   */
  public TransactionOptions withRetries(int retries) {
    if (retries < 0) {
      throw new IllegalArgumentException("retries is %d. Use 0 or more.".formatted(retries));
    }
    return new TransactionOptions(isolation, readOnly, retries);
  }

  /** Returns the isolation level; empty for the data source's own. */
  public OptionalInt isolation() {
    return isolation;
  }

  /** Returns whether a read-only transaction is asked for. */
  public boolean readOnly() {
    return readOnly;
  }

  /** Returns how many attempts may follow the first. */
  public int retries() {
    return retries;
  }
}
