package dev.cistern.jdbc.internal.endpoint;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.cistern.jdbc.internal.dialect.Dialect.Storage;
import dev.cistern.jdbc.internal.session.Quietly;
import dev.cistern.jdbc.internal.session.Session;
import dev.cistern.jdbc.internal.session.SessionHealth;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Knows the open sessions, and closes them; but never the last one to an in-memory database, which
 * would end with it. That one is kept aside until another has been opened. If no other could see
 * its data, it goes back into service instead.
 */
final class SessionRegistry {
  private final Executor executor;
  private final Consumer<Session> onStopped;

  // Guarded by this, under which nothing blocks.
  // Weak, so that a session which a full heap has cost the engine is collected and its socket
  // closed.
  private final Set<Session> open = Collections.newSetFromMap(new WeakHashMap<>());
  private final List<Session> kept = new ArrayList<>(0);
  private int privateStopping;
  private int stopping;
  private boolean closed;

  /** Takes what is told of a session that has been stopped, before it ceases to count. */
  SessionRegistry(Executor executor, Consumer<Session> onStopped) {
    this.onStopped = onStopped;
    this.executor = executor;
  }

  /** Returns a kept session that is the only way to its data, or else opens one. */
  Session open(SessionFactory factory) throws SQLException {
    Session session = takePrivate();
    if (session == null) {
      session = factory.open();
    } else {
      revive(session);
    }
    List<Session> relieved;
    synchronized (this) {
      open.add(session);
      relieved = session.dialect.storage() == Storage.SHARED_MEMORY ? takeAll() : List.of();
    }
    relieved.forEach(old -> executor.execute(() -> close(old)));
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
      stopping++;
      last = onlyWay || (storage == Storage.SHARED_MEMORY && open.isEmpty());
      privateStopping += onlyWay ? 1 : 0;
    }
    try {
      session.stop();
      onStopped.accept(session);
      if (!last || !putAside(session)) {
        close(session);
      }
    } finally {
      synchronized (this) {
        privateStopping -= onlyWay ? 1 : 0;
        stopping--;
      }
    }
  }

  private synchronized boolean putAside(Session session) {
    return !closed && kept.add(session);
  }

  /** Returns how many sessions may have a backend. */
  synchronized int count() {
    return open.size() + stopping;
  }

  synchronized List<Session> sessions() {
    return List.copyOf(open);
  }

  /**
   * Takes a session that has died, and returns whether it was not yet suspect. If so, every other
   * becomes suspect until it has passed a check, so that one outage is reported once.
   */
  @CanIgnoreReturnValue
  synchronized boolean spreadSuspicion(SessionHealth dead) {
    boolean news = !dead.isSuspect();
    if (news) {
      open.forEach(session -> session.health.setSuspect(true));
    }
    return news;
  }

  /** Closes the kept sessions, which ends their databases. */
  void close() {
    List<Session> last;
    synchronized (this) {
      closed = true;
      last = takeAll();
    }
    last.forEach(SessionRegistry::close);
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
    Quietly.attempt("close a connection", session.connection::close);
  }
}
