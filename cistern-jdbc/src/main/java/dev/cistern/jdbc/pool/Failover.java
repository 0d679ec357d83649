package dev.cistern.jdbc.pool;

import dev.cistern.Deadline;
import dev.cistern.Registration;
import dev.cistern.jdbc.session.Background;
import dev.cistern.jdbc.session.Owner;
import dev.cistern.jdbc.session.Session;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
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
final class Failover {
  private static final Logger LOG = LoggerFactory.getLogger(Failover.class);
  private static final Duration SHORTEST_PAUSE = Duration.ofMillis(500);
  private static final Duration LONGEST_PAUSE = Duration.ofSeconds(30);

  private final Owner owner;
  private final Opener opener;
  private final Runnable retireAll;

  // Guarded by this, under which nothing blocks.
  private Deadline quiet = Deadline.after(Duration.ZERO);
  private Duration pause = SHORTEST_PAUSE;
  private @Nullable Registration probe;
  private boolean knewWritable;
  private boolean reported;
  private boolean closed;

  Failover(Owner owner, Opener opener, Runnable retireAll) {
    this.owner = owner;
    this.opener = opener;
    this.retireAll = retireAll;
  }

  void opened(Session session) {
    if (session.wasBornWritable() && recover()) {
      LOG.info("{} has reached a server that takes writes again", owner.subject());
    }
  }

  private synchronized boolean recover() {
    boolean wasReported = reported;
    knewWritable = true;
    reported = false;
    return wasReported;
  }

  void foundReadOnly(Session session) {
    boolean retire;
    boolean first;
    synchronized (this) {
      // A retired session that was still lent tells nothing new.
      if (session.isRetired() || closed) {
        return;
      }
      first = !reported;
      reported = true;
      retire = session.wasBornWritable() && quiet.isExpired();
      if (retire) {
        quiet = Deadline.after(SHORTEST_PAUSE);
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
    Background.attempt(
        "look for a server that takes writes",
        () -> {
          Session session = opener.open();
          try {
            if (session.wasBornWritable()) {
              retireAll.run();
            }
          } finally {
            session.connection.close();
          }
        });
    synchronized (this) {
      probe = null;
      pause =
          knewWritable
              ? SHORTEST_PAUSE
              : Collections.min(List.of(pause.multipliedBy(2), LONGEST_PAUSE));
      quiet = Deadline.after(pause);
    }
  }

  synchronized void close() {
    closed = true;
    if (probe != null) {
      probe.cancel();
    }
  }
}
