package dev.cistern.jdbc.internal.watch;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.cistern.Deadline;
import dev.cistern.jdbc.internal.dialect.Backend;
import dev.cistern.jdbc.internal.session.Link;
import dev.cistern.jdbc.internal.session.Quietly;
import dev.cistern.jdbc.internal.session.SessionOwner;
import java.sql.SQLException;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One pool's look at its server from the side. */
public final class ServerWatch {
  /** Who blocks whom is asked once for all connections, and holds this long. */
  private static final long BLOCKERS_HOLD = SECONDS.toNanos(1);

  public final AbandonedBackends abandoned;

  private final SessionOwner owner;
  private final ServerProbe probe;
  private final Supplier<List<? extends Link>> links;
  private final LinkMonitor monitor;
  private volatile Deadline blockersKnown;

  /** Takes what is told why the server is unreachable, and null when it answers again. */
  public ServerWatch(
      SessionOwner owner,
      ServerProbe.Login login,
      Supplier<List<? extends Link>> links,
      Consumer<@Nullable SQLException> unreachable,
      Runnable checkIdle) {
    this.owner = owner;
    this.links = links;
    this.probe = new ServerProbe(owner, login);
    this.abandoned = new AbandonedBackends(owner, probe);
    this.blockersKnown = owner.after(0);
    this.monitor =
        new LinkMonitor(
            owner.scheduler(),
            links,
            new LinkMonitor.Server() {
              @Override
              public Map<Backend, Sighting> find(Collection<Backend> backends) throws SQLException {
                if (backends.isEmpty()) {
                  probe.knock();
                  return Map.of();
                }
                return probe.ask(connection -> BackendQueries.find(connection, backends));
              }

              @Override
              public void checkIdle() {
                checkIdle.run();
              }

              @Override
              public void setUnreachable(@Nullable SQLException silence) {
                unreachable.accept(silence);
              }
            });
  }

  /** Starts to watch for dead links. */
  public void start() {
    monitor.start();
  }

  /** Tells each waiting call who blocks it. */
  public void findBlockers() {
    Map<Backend, Link> waiting = new HashMap<>();
    Map<Link, Long> operations = new HashMap<>();
    for (Link link : links.get()) {
      Backend backend = link.backend();
      long operation = link.silentIn();
      if (backend != null && operation != 0) {
        operations.put(link, operation);
        waiting.put(backend, link);
      }
    }
    if (waiting.isEmpty() || !blockersKnown.isExpired()) {
      return;
    }
    Quietly.attempt(
        "see who blocks whom",
        () ->
            probe
                .ask(connection -> BackendQueries.find(connection, waiting.keySet()))
                .forEach(
                    (backend, seen) -> {
                      Link link = requireNonNull(waiting.get(backend));
                      if (Objects.equals(operations.get(link), link.silentIn())) {
                        link.setBlockedBy(seen.blockedBy());
                      }
                    }));
    blockersKnown = owner.after(BLOCKERS_HOLD);
  }

  public void close() {
    monitor.close();
    probe.close();
  }
}
