package dev.cistern.jdbc.internal.handle;

import static dev.cistern.jdbc.internal.driver.DriverReflection.forward;

import dev.cistern.Holder;
import dev.cistern.Registration;
import dev.cistern.internal.access.PoolAccess;
import dev.cistern.jdbc.CisternConnection;
import dev.cistern.jdbc.internal.session.SqlErrors;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.SQLClientInfoException;
import java.sql.SQLException;
import java.sql.SQLNonTransientException;
import java.sql.SQLWarning;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * What a borrower holds with {@code earlyRelease}: a connection that has an ordinary loan only
 * while a transaction, statement or result is open, and borrows again when it is next used.
 *
 * <p>It keeps the loan for good once the borrower could tell that session from another: after a
 * change to the session, a setter that is not replayed, a large object or {@code unwrap}.
 */
public final class ReleasingConnection implements InvocationHandler {
  /** Where its loans come from. */
  public interface Lender {
    Connection borrow() throws SQLException;

    boolean isOpen();

    /** Reports the holder as a leak, unless the result is cancelled in time. */
    Registration watchForLeak(Holder holder);
  }

  final CisternConnection proxy = proxy(CisternConnection.class, this);

  private final Lender lender;
  private final ReentrantLock lock = new ReentrantLock();
  private final AtomicInteger calls = new AtomicInteger();
  private volatile @Nullable ConnectionHandle loan;
  private volatile boolean closed;
  private volatile boolean pinned;
  private volatile @Nullable Registration leakWatch;

  // Guarded by the lock.

  private long workAtFirstLoan;
  private boolean released;
  private boolean hadId;
  private @Nullable Holder borrower;

  /** Why a statement of this transaction got no session, so that the rest must not be committed. */
  private @Nullable SQLException refusal;

  private boolean longHold;
  private boolean autoCommit;
  private boolean readOnly;
  private int isolation;
  private @Nullable SQLWarning warnings;

  private ReleasingConnection(Lender lender) {
    this.lender = lender;
  }

  /** Borrows at once, so that a full pool is met where it would be without the setting. */
  public static Connection open(Lender lender) throws SQLException {
    ReleasingConnection connection = new ReleasingConnection(lender);
    ConnectionHandle first = (ConnectionHandle) lender.borrow();
    first.outer = connection;
    connection.workAtFirstLoan = first.session.workCount();
    connection.loan = first;
    return connection.proxy;
  }

  private static <T> T proxy(Class<T> type, InvocationHandler handler) {
    return type.cast(
        Proxy.newProxyInstance(
            ReleasingConnection.class.getClassLoader(), new Class<?>[] {type}, handler));
  }

  /** Returns the present loan of such a connection, and any other connection as it is. */
  static @Nullable Connection loanOf(Connection connection) {
    return Proxy.isProxyClass(connection.getClass())
            && Proxy.getInvocationHandler(connection) instanceof ReleasingConnection outer
        ? outer.loan
        : connection;
  }

  void pin() {
    pinned = true;
  }

  @Override
  @SuppressWarnings("ReferenceEquality")
  public @Nullable Object invoke(Object self, Method method, Object[] arguments) throws Throwable {
    String name = method.getName();
    ConnectionHandle now = loan;
    switch (name) {
      case "equals" -> {
        return self == arguments[0];
      }
      case "hashCode" -> {
        return hashCode();
      }
      case "toString" -> {
        return "CisternConnection@" + Integer.toHexString(hashCode()) + (closed ? " (closed)" : "");
      }
      case "isClosed" -> {
        return closed || (now != null && now.isClosed() && now.equals(loan));
      }
      case "close", "abort", "discard" -> {
        if (name.equals("abort") && arguments[0] == null && !closed) {
          throw new SQLException("abort needs an executor, and was given null", "HY009");
        }
        closed = true;
        stopLeakWatch();
        now = loan;
        return now == null ? null : forward(now, method, arguments);
      }
      case "unwrap", "isWrapperFor" -> {
        boolean asDrivers = name.equals("unwrap") && arguments[0] == Connection.class && !closed;
        if (asDrivers) {
          pin(); // The driver's interfaces are those of one session.
        } else if (((Class<?>) arguments[0]).isInstance(self)) {
          return name.equals("unwrap") ? self : true;
        }
      }
      case "getMetaData" -> {
        if (!closed) {
          return proxy(DatabaseMetaData.class, this::onMetaData);
        }
      }
      default -> {}
    }
    if (closed && name.equals("isValid")) {
      return false;
    }
    return use(method, arguments, false);
  }

  @SuppressWarnings("ReferenceEquality")
  private @Nullable Object onMetaData(Object self, Method method, Object[] arguments)
      throws Throwable {
    if (method.getDeclaringClass() == Object.class) {
      return method.getName().equals("equals")
          ? self == arguments[0]
          : forward(this, method, arguments);
    }
    if (method.getName().equals("unwrap") && ((Class<?>) arguments[0]).isInstance(self)) {
      return self;
    }
    return method.getName().equals("getConnection") ? proxy : use(method, arguments, true);
  }

  private @Nullable Object use(Method method, Object[] arguments, boolean ofMetaData)
      throws Throwable {
    String name = method.getName();
    ConnectionHandle now;
    lock.lock();
    try {
      if (closed) {
        SQLException error = SqlErrors.closed();
        throw name.equals("setClientInfo")
            ? new SQLClientInfoException(error.getMessage(), error.getSQLState(), Map.of())
            : error;
      }
      longHold |= name.equals("expectLongHold");
      now = loan;
      if (now == null && name.equals("isValid")) {
        return lender.isOpen();
      }
      if (refusal != null
          && (name.equals("rollback")
              || (name.equals("setAutoCommit") && (boolean) arguments[0]))) {
        refusal = null;
      }
      if (refusal != null && (name.equals("commit") || !needsNoLoan(name, arguments))) {
        throw new SQLNonTransientException(
            "With earlyRelease, a statement of this transaction got no connection. The transaction can only be rolled back.",
            "25000",
            refusal);
      }
      if (now == null && !ofMetaData && needsNoLoan(name, arguments)) {
        return answer(name, arguments);
      }
      now = now == null ? borrowAgain() : now;
      calls.incrementAndGet();
    } finally {
      lock.unlock();
    }
    try {
      Object result = forward(ofMetaData ? now.getMetaData() : now, method, arguments);
      if (name.startsWith("set")
          && !name.matches("set(AutoCommit|ReadOnly|TransactionIsolation|Savepoint)")) {
        pin();
      }
      return name.endsWith("Warnings") ? warningsAfter(name, (SQLWarning) result) : result;
    } finally {
      calls.decrementAndGet();
      releaseIfIdle();
    }
  }

  private @Nullable SQLWarning warningsAfter(String name, @Nullable SQLWarning ofLoan) {
    warnings = name.equals("clearWarnings") ? null : warnings;
    return warnings == null ? ofLoan : warnings;
  }

  private boolean needsNoLoan(String name, Object[] arguments) {
    return switch (name) {
      case "getAutoCommit",
          "isReadOnly",
          "getTransactionIsolation",
          "setAutoCommit",
          "setReadOnly",
          "getWarnings",
          "clearWarnings",
          "expectLongHold" ->
          true;
      case "setTransactionIsolation" -> ConnectionHandle.isStandardLevel((int) arguments[0]);
      case "commit", "rollback" -> !autoCommit && arguments == null;
      default -> false;
    };
  }

  private @Nullable Object answer(String name, Object[] arguments) {
    switch (name) {
      case "setAutoCommit" -> autoCommit = (boolean) arguments[0];
      case "setReadOnly" -> readOnly = (boolean) arguments[0];
      case "setTransactionIsolation" -> isolation = (int) arguments[0];
      case "clearWarnings" -> warnings = null;
      case "expectLongHold" -> stopLeakWatch();
      default -> {}
    }
    return switch (name) {
      case "getAutoCommit" -> autoCommit;
      case "isReadOnly" -> readOnly;
      case "getTransactionIsolation" -> isolation;
      case "getWarnings" -> warnings;
      default -> null;
    };
  }

  private ConnectionHandle borrowAgain() throws SQLException {
    ConnectionHandle next;
    try {
      next = (ConnectionHandle) lender.borrow();
    } catch (SQLException e) {
      refusal = autoCommit ? null : e;
      throw e;
    }
    try {
      if (next.isReadOnly() != readOnly) {
        next.setReadOnly(readOnly);
      }
      if (next.getTransactionIsolation() != isolation) {
        next.setTransactionIsolation(isolation);
      }
      next.setAutoCommit(autoCommit);
      if (longHold) {
        next.expectLongHold();
      }
      next.callDirect(
          () -> {
            next.session.results.continueFrom(hadId);
            return true;
          });
      stopLeakWatch();
      next.outer = this;
      loan = next;
      if (closed) {
        throw SqlErrors.closed(); // By another thread, which did not see this loan.
      }
      return next;
    } catch (SQLException | RuntimeException | Error e) {
      next.close();
      throw e;
    }
  }

  /** Gives the loan back, if nothing is open and nothing would be missed. */
  void releaseIfIdle() {
    lock.lock();
    try {
      ConnectionHandle now = loan;
      if (now == null || pinned || calls.get() > 0) {
        return;
      }
      if (!now.isOpen()) {
        pin(); // Its errors tell the borrower what was lost.
      } else if (!now.hasOpenChildren()
          && (released || now.session.workCount() != workAtFirstLoan)
          && !now.session.holdsState()) {
        release(now);
      }
    } catch (SQLException e) {
      pin();
    } finally {
      lock.unlock();
    }
  }

  private void release(ConnectionHandle now) throws SQLException {
    autoCommit = now.getAutoCommit();
    readOnly = now.isReadOnly();
    isolation = now.getTransactionIsolation();
    warnings = warnings == null ? now.getWarnings() : warnings;
    if (now.session.holdsState()) {
      return; // On some drivers a getter begins a transaction.
    }
    hadId = now.session.results.mayHaveId();
    borrower = borrower == null ? PoolAccess.holderOf(now.lease()) : borrower;
    Holder holder = longHold ? null : borrower;
    released = true;
    loan = null;
    now.close();
    leakWatch = holder == null ? null : lender.watchForLeak(holder);
    if (closed) {
      stopLeakWatch();
    }
  }

  private void stopLeakWatch() {
    Registration watch = leakWatch;
    if (watch != null) {
      watch.cancel();
    }
  }
}
