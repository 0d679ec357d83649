package dev.cistern.jdbc.pool;

import dev.cistern.jdbc.dialect.Dialect;
import dev.cistern.jdbc.session.Background;
import dev.cistern.jdbc.session.Session;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Closes connections, but never the last one to an in-memory database, which would end with it.
 * That one is kept aside until another has been opened; if no other could see its data, it goes
 * back into service instead.
 */
final class Keeper {
  // Guarded by this, under which nothing blocks.
  private final Set<Session> open = new HashSet<>();
  private @Nullable Session kept;
  private boolean closed;

  /** Returns the kept session if it is the only way to its data, and otherwise opens one. */
  Session open(Opener opener) throws SQLException {
    Session session = takePrivate();
    if (session == null) {
      session = opener.open();
    } else {
      revive(session);
    }
    Session relieved;
    synchronized (this) {
      open.add(session);
      relieved =
          kept != null && kept.dialect.storage() == Dialect.Storage.SHARED_MEMORY ? take() : null;
    }
    if (relieved != null) {
      Background.run(() -> close(relieved));
    }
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
    boolean keep;
    synchronized (this) {
      open.remove(session);
      keep =
          !closed
              && kept == null
              && open.isEmpty()
              && session.dialect.storage() != Dialect.Storage.DURABLE;
    }
    session.stop();
    if (!keep || !putAside(session)) {
      close(session);
    }
  }

  private synchronized boolean putAside(Session session) {
    if (closed || kept != null) {
      return false;
    }
    kept = session;
    return true;
  }

  synchronized List<Session> sessions() {
    return List.copyOf(open);
  }

  /** Lets the database go. */
  void close() {
    Session last;
    synchronized (this) {
      closed = true;
      last = take();
    }
    if (last != null) {
      close(last);
    }
  }

  private synchronized @Nullable Session takePrivate() {
    return kept != null && kept.dialect.storage() == Dialect.Storage.PRIVATE_MEMORY ? take() : null;
  }

  private synchronized @Nullable Session take() {
    Session session = kept;
    kept = null;
    return session;
  }

  private static void close(Session session) {
    Background.attempt("close a connection", session.connection::close);
  }
}
