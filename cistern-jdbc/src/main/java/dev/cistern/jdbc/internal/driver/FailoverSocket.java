package dev.cistern.jdbc.internal.driver;

import java.io.IOException;
import java.lang.ref.WeakReference;
import java.net.SocketAddress;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * A socket of MariaDB's driver with several hosts, which must not take a cut for a host's failure.
 *
 * <p>After any I/O error that driver closes its socket, shuns the host in the whole JVM for a
 * minute, and tries up to 120 logins on the caller's thread. It lets only other exceptions pass, so
 * after a cut {@link #close} throws one. Under TLS it is not called, and {@link #connect} throws
 * it.
 */
final class FailoverSocket extends WatchedSocket {
  /** The driver tells its factory nothing, but reconnects on the thread that met the error. */
  private static final ThreadLocal<WeakReference<DriverSocket>> LAST_FAILED = new ThreadLocal<>();

  private final DriverSocket owner;

  FailoverSocket(DriverSocket owner) {
    super(DriverSocket.HOST_LIMIT_MILLIS, !owner.isConnected());
    this.owner = owner;
  }

  static @Nullable DriverSocket reconnectingOnThisThread() {
    WeakReference<DriverSocket> last = LAST_FAILED.get();
    // The driver also makes a socket to cancel a statement, which may be any connection's.
    return last != null
            && StackWalker.getInstance()
                .walk(frames -> frames.anyMatch(frame -> frame.getMethodName().equals("reConnect")))
        ? last.get()
        : null;
  }

  @Override
  public void connect(SocketAddress address, int timeout) throws IOException {
    if (owner.isCut()) {
      close();
      giveUp();
    }
    try {
      super.connect(address, timeout);
    } catch (IOException e) {
      close();
      throw e;
    }
  }

  @Override
  @SuppressWarnings("UnsynchronizedOverridesSynchronized") // A cut must not wait for the driver.
  public void close() throws IOException {
    cut();
    failed();
    // A host that has kept the first login waiting until the cut deserves to be shunned.
    if (owner.isConnected() && owner.isCut()) {
      giveUp();
    }
  }

  @Override
  void failed() {
    if (owner.isConnected()) {
      LAST_FAILED.set(new WeakReference<>(owner));
      if (owner.isCut()) {
        owner.closeDriver();
      }
    }
  }

  /** Closes it for the pool, and not for the driver. */
  void cut() throws IOException {
    super.close();
  }

  private static void giveUp() {
    FailoverSocket.<RuntimeException>raise(
        new SQLException("The pool has closed this connection", "HY000"));
  }

  /** Every method of the driver that leads here declares it. */
  @SuppressWarnings("unchecked")
  private static <E extends Exception> void raise(SQLException error) throws E {
    throw (E) error;
  }
}
