package dev.cistern.jdbc.internal.session;

import dev.cistern.jdbc.internal.dialect.ConnectionProperty;
import java.sql.Connection;
import java.sql.SQLException;

/**
 * Auto-commit, read-only and isolation: what the borrower wants, and what the driver has.
 *
 * <p>Frameworks set them before each transaction and set them back after it, and each setter may be
 * a round trip. Between transactions a setter only records the wish. The difference is sent before
 * the driver is next used, and nothing is restored on return. Once the driver's state may have
 * changed in another way, the loan is <i>direct</i>: setters and getters go to the driver, and the
 * return restores it.
 */
public final class TransactionMode {
  private final Connection connection;
  private final TransactionState transaction;
  private final InitialProperties initial;
  private final boolean enabled;
  private final boolean firstReadOnly;
  private final int firstIsolation;

  private boolean autoCommit;
  private boolean readOnly;
  private int isolation;
  private boolean driverAutoCommit;
  private boolean driverReadOnly;
  private int driverIsolation;
  private boolean differs;
  private boolean direct;

  TransactionMode(
      Connection connection,
      TransactionState transaction,
      InitialProperties initial,
      boolean defers) {
    this.connection = connection;
    this.transaction = transaction;
    this.initial = initial;
    Object level = initial.value(ConnectionProperty.ISOLATION);
    Object refuses = initial.value(ConnectionProperty.READ_ONLY);
    this.enabled = defers && level != null && refuses != null;
    this.firstIsolation = level instanceof Integer known ? known : 0;
    this.firstReadOnly = Boolean.TRUE.equals(refuses);
    restored();
  }

  /** Returns whether the getters of this class tell the truth. */
  public boolean isKnown() {
    return enabled && !direct;
  }

  /** Returns whether a setter may be recorded instead of sent. */
  public boolean defers() throws SQLException {
    return isKnown() && !transaction.isOpen();
  }

  public boolean autoCommit() {
    return autoCommit;
  }

  public boolean readOnly() {
    return readOnly;
  }

  public int isolation() {
    return isolation;
  }

  public void want(boolean autoCommit, boolean readOnly, int isolation) {
    this.autoCommit = autoCommit;
    this.readOnly = readOnly;
    this.isolation = isolation;
    differs =
        autoCommit != driverAutoCommit
            || readOnly != driverReadOnly
            || isolation != driverIsolation;
    transaction.cleared(autoCommit);
  }

  public boolean differs() {
    return differs;
  }

  /**
   * Returns whether the driver has a borrower's value for a property, by a setter sent or deferred.
   */
  boolean hasBorrowers(ConnectionProperty property) {
    return initial.isChanged(property)
        || (property == ConnectionProperty.ISOLATION && driverIsolation != firstIsolation);
  }

  /** Sends the difference. No transaction is open while there is one. */
  void sync() throws SQLException {
    if (differs) {
      send();
    }
  }

  private void send() throws SQLException {
    boolean wasDirect = direct;
    direct = true; // It stays so if a setter fails, and has perhaps done half its work.
    if (readOnly != driverReadOnly) {
      initial.changing(ConnectionProperty.READ_ONLY);
      connection.setReadOnly(readOnly);
      initial.unchanged(ConnectionProperty.READ_ONLY);
      driverReadOnly = readOnly;
    }
    if (isolation != driverIsolation) {
      initial.changing(ConnectionProperty.ISOLATION);
      connection.setTransactionIsolation(isolation);
      initial.unchanged(ConnectionProperty.ISOLATION);
      driverIsolation = isolation;
    }
    if (autoCommit != driverAutoCommit) {
      connection.setAutoCommit(autoCommit);
      driverAutoCommit = autoCommit;
    }
    differs = false;
    direct = wasDirect;
  }

  /** Notes that the driver's state may change in a way that this class does not see. */
  public void goDirect() {
    direct = enabled;
  }

  /** Ends a loan, and returns whether the driver has to be restored. */
  boolean loanEnded() throws SQLException {
    if (defers()) {
      want(initial.autoCommit, firstReadOnly, firstIsolation);
    }
    return direct;
  }

  /** Has the restoring of the properties cover what was left as an earlier borrower wanted it. */
  void beforeRestore() {
    if (driverReadOnly != firstReadOnly) {
      initial.changing(ConnectionProperty.READ_ONLY);
    }
    if (driverIsolation != firstIsolation) {
      initial.changing(ConnectionProperty.ISOLATION);
    }
  }

  void restored() {
    autoCommit = initial.autoCommit;
    readOnly = firstReadOnly;
    isolation = firstIsolation;
    driverAutoCommit = autoCommit;
    driverReadOnly = readOnly;
    driverIsolation = isolation;
    differs = false;
    direct = false;
  }
}
