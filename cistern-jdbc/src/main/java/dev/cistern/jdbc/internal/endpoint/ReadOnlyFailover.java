package dev.cistern.jdbc.internal.endpoint;

import dev.cistern.Deadline;
import dev.cistern.Registration;
import dev.cistern.internal.util.Backoff;
import dev.cistern.jdbc.internal.session.Quietly;
import dev.cistern.jdbc.internal.session.Session;
import dev.cistern.jdbc.internal.session.SessionHealth;
import dev.cistern.jdbc.internal.session.SessionOwner;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Moves the pool off a server that has become read-only.
 *
 * <p>If the session that refused a write could write when it was opened, the server has changed its
 * role, and every connection is replaced. If it never could, new ones are probably no better, and
 * replacing them would only churn; so one extra connection tries first. It does so twice a second
 * while a pool that used to write has its writes refused, and ever more rarely for a pool that has
 * only known a replica.
 */
final class ReadOnlyFailover {
  private static final Logger LOG = LoggerFactory.getLogger(ReadOnlyFailover.class);
  private static final Backoff PAUSE = new Backoff(500_000_000L, 30_000_000_000L, 0);

  private final SessionOwner owner;
  private final SessionFactory factory;
  private final Runnable retireAll;

  // Guarded by this, under which nothing blocks.
  private Deadline quiet;
  private int probes;
  private @Nullable Registration probe;
  private boolean knewWritable;
  private boolean reported;
  private boolean closed;

  ReadOnlyFailover(SessionOwner owner, SessionFactory factory, Runnable retireAll) {
    this.owner = owner;
    this.factory = factory;
    this.retireAll = retireAll;
    this.quiet = owner.after(0);
  }

  void opened(SessionHealth session) {
    if (session.wasOpenedWritable() && recover()) {
      LOG.info("{} has reached a server that takes writes again", owner.subject());
    }
  }

  private synchronized boolean recover() {
    boolean wasReported = reported;
    knewWritable = true;
    reported = false;
    return wasReported;
  }

  void foundReadOnly(SessionHealth session) {
    boolean retire;
    boolean first;
    synchronized (this) {
      // A retired session that was still lent tells nothing new.
      if (session.isRetired() || closed) {
        return;
      }
      first = !reported;
      reported = true;
      retire = session.wasOpenedWritable() && quiet.isExpired();
      if (retire) {
        quiet = owner.after(PAUSE.first());
      } else if (probe == null) {
        probe = quiet.onExpiry(this::probe);
      }
    }
    if (first) {
      LOG.warn(
          "{} had a write refused by a read-only server. It moves on as soon as new connections can write. If it is meant to use a replica, set readOnly.",
          owner.subject());
    }
    if (retire) {
      retireAll.run();
    }
  }

  private void probe() {
    try {
      Quietly.attempt("look for a server that takes writes", this::moveOnIfWritable);
    } finally {
      synchronized (this) {
        probe = null;
        quiet = owner.after(PAUSE.after(knewWritable ? 1 : ++probes + 1));
      }
    }
  }

  private void moveOnIfWritable() throws SQLException {
    Session session = factory.open();
    try {
      if (session.health.wasOpenedWritable()) {
        retireAll.run();
      }
    } finally {
      session.connection.close();
    }
  }

  synchronized void close() {
    closed = true;
    if (probe != null) {
      probe.cancel();
    }
  }
}
