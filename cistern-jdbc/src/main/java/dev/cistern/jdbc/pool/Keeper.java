package dev.cistern.jdbc.pool;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.cistern.jdbc.dialect.Dialect.Storage;
import dev.cistern.jdbc.session.Background;
import dev.cistern.jdbc.session.Session;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Knows the open sessions, and closes them; but never the last one to an in-memory database, which
 * would end with it. That one is kept aside until another has been opened. If no other could see
 * its data, it goes back into service instead.
 */
final class Keeper {
  // Guarded by this, under which nothing blocks.
  private final Set<Session> open = new HashSet<>();
  private final List<Session> kept = new ArrayList<>(0);
  private int privateStopping;
  private boolean closed;

  /** Returns a kept session that is the only way to its data, or else opens one. */
  Session open(Opener opener) throws SQLException {
    Session session = takePrivate();
    if (session == null) {
      session = opener.open();
    } else {
      revive(session);
    }
    List<Session> relieved;
    synchronized (this) {
      open.add(session);
      relieved = session.dialect.storage() == Storage.SHARED_MEMORY ? takeAll() : List.of();
    }
    relieved.forEach(old -> Background.run(() -> close(old)));
    return session;
  }

  private void revive(Session session) throws SQLException {
    try {
      session.revive();
    } catch (SQLException e) {
      if (!session.connection.isClosed()) {
        destroy(session);
      }
      throw e;
    }
  }

  void destroy(Session session) {
    Storage storage = session.dialect.storage();
    // One that was never lent, such as the spare of a slow start, holds nobody's data.
    boolean onlyWay = storage == Storage.PRIVATE_MEMORY && session.gate.generation() > 0;
    boolean last;
    synchronized (this) {
      open.remove(session);
      last = onlyWay || (storage == Storage.SHARED_MEMORY && open.isEmpty());
      privateStopping += onlyWay ? 1 : 0;
    }
    try {
      session.stop();
      if (!last || !putAside(session)) {
        close(session);
      }
    } finally {
      synchronized (this) {
        privateStopping -= onlyWay ? 1 : 0;
      }
    }
  }

  private synchronized boolean putAside(Session session) {
    return !closed && kept.add(session);
  }

  synchronized List<Session> sessions() {
    return List.copyOf(open);
  }

  /**
   * Takes a session that has died, and returns whether that is news. If so, the death of any other
   * that is open now is not, until it has passed a check.
   */
  @CanIgnoreReturnValue
  synchronized boolean spreadSuspicion(Session dead) {
    boolean news = !dead.isUnderSuspicion();
    if (news) {
      open.forEach(Session::suspect);
    }
    return news;
  }

  /** Lets the databases go. */
  void close() {
    List<Session> last;
    synchronized (this) {
      closed = true;
      last = takeAll();
    }
    last.forEach(Keeper::close);
  }

  private synchronized @Nullable Session takePrivate() throws SQLException {
    if (kept.isEmpty() && privateStopping > 0) {
      // A new connection would have an empty database.
      throw new SQLTransientConnectionException("The in-memory database's one connection is busy");
    }
    return !kept.isEmpty() && kept.get(0).dialect.storage() == Storage.PRIVATE_MEMORY
        ? kept.remove(0)
        : null;
  }

  private synchronized List<Session> takeAll() {
    List<Session> all = List.copyOf(kept);
    kept.clear();
    return all;
  }

  private static void close(Session session) {
    Background.attempt("close a connection", session.connection::close);
  }
}
