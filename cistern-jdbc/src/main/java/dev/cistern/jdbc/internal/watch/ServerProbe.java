package dev.cistern.jdbc.internal.watch;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.cistern.Registration;
import dev.cistern.jdbc.SqlWork;
import dev.cistern.jdbc.internal.driver.DriverSocket;
import dev.cistern.jdbc.internal.session.Quietly;
import dev.cistern.jdbc.internal.session.SessionOwner;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** The side connection. It lingers for a moment, so that questions in a row share one login. */
public final class ServerProbe {
  private static final long LIMIT = SECONDS.toNanos(5);
  private static final long LINGER = MILLISECONDS.toNanos(1500);

  /** Opens a connection that takes no part in the pool. */
  public interface Login {
    Connection connect(DriverSocket socket) throws SQLException;
  }

  private record Side(Connection connection, DriverSocket socket) {}

  /** Each time a link is put aside it gets a new one of these, so an old timer cannot close it. */
  private static final class Spare {
    final Side link;

    Spare(Side link) {
      this.link = link;
    }
  }

  private final SessionOwner owner;
  private final Login login;
  private final AtomicReference<@Nullable Spare> spare = new AtomicReference<>();
  private volatile boolean closed;

  public ServerProbe(SessionOwner owner, Login login) {
    this.owner = owner;
    this.login = login;
  }

  /**
   * Asks, within five seconds.
   *
   * @throws SQLTimeoutException if the server says nothing; any other is its refusal
   */
  <R extends @Nullable Object> R ask(SqlWork<R> question) throws SQLException {
    Spare kept = spare.getAndSet(null);
    DriverSocket socket = kept == null ? new DriverSocket() : kept.link.socket;
    // Silence is one wait on the socket for half of the time, and not a slow source of credentials.
    AtomicLong waitAtHalf = new AtomicLong();
    AtomicBoolean silent = new AtomicBoolean();
    Registration half =
        owner.scheduler().schedule(LIMIT / 2, () -> waitAtHalf.set(socket.blockedIn()));
    Registration limit =
        owner
            .after(LIMIT)
            .onExpiry(
                () -> {
                  silent.set(waitAtHalf.get() != 0 && waitAtHalf.get() == socket.blockedIn());
                  socket.cut();
                });
    Connection connection = kept == null ? null : kept.link.connection;
    try {
      if (connection == null) {
        connection = login.connect(socket);
        connection.setAutoCommit(true);
        connection.setNetworkTimeout(Runnable::run, (int) NANOSECONDS.toMillis(2 * LIMIT));
      }
      R answer = question.run(connection);
      if (limit.cancel()) {
        putAside(new Spare(new Side(connection, socket)));
        connection = null;
      }
      return answer;
    } catch (SQLException e) {
      throw silent.get()
          ? new SQLTimeoutException(
              "The server has not answered a new connection in 5 s", "08001", e)
          : e;
    } finally {
      half.cancel();
      limit.cancel();
      if (connection != null) {
        Quietly.attempt("close a connection", connection::close);
      }
    }
  }

  private void putAside(Spare link) {
    drop(spare.getAndSet(link));
    owner
        .after(closed ? 0 : LINGER)
        .onExpiry(() -> drop(spare.compareAndSet(link, null) ? link : null));
  }

  private static void drop(@Nullable Spare link) {
    if (link != null) {
      Quietly.attempt("close a connection", link.link.connection::close);
    }
  }

  /** Only logs in, for a pooler, where a query might wait in its queue. */
  void knock() throws SQLException {
    drop(spare.getAndSet(null));
    var unused = ask(connection -> true);
  }

  boolean isClosed() {
    return closed;
  }

  public void close() {
    closed = true;
    drop(spare.getAndSet(null));
  }
}
