package dev.cistern.jdbc.internal.watch;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.cistern.Registration;
import dev.cistern.internal.util.Scheduler;
import dev.cistern.jdbc.internal.dialect.Backend;
import dev.cistern.jdbc.internal.session.Link;
import dev.cistern.jdbc.internal.session.SqlErrors;
import dev.cistern.jdbc.internal.session.Turns;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Ends calls whose link has died, and leaves those alone that the server is working on. While a
 * call hears nothing, the server is asked about it: soon, and then now and again. Three bad answers
 * in a row end the call, so a pause of the server that is shorter than 18 s ends nothing.
 */
public final class LinkMonitor {
  private static final long TICK = SECONDS.toNanos(2);
  private static final long FIRST_LOOK = SECONDS.toNanos(6);
  private static final long AFTER_GOOD_LOOK = SECONDS.toNanos(12);
  private static final long AFTER_BAD_LOOK = SECONDS.toNanos(6);
  private static final int STRIKES = 3;

  /** The server, as the monitor sees it. */
  public interface Server {
    /** Throws {@link SQLTimeoutException} if it says nothing. */
    Map<Backend, Sighting> find(Collection<Backend> backends) throws SQLException;

    /** Has the idle connections ask the server something. */
    void checkIdle();

    /** Takes why it is unreachable, or null when it answers again. */
    void setUnreachable(@Nullable SQLException silence);
  }

  /** One read or write that has not ended. */
  private static final class Silence {
    final long operation;
    long lookAt;
    int strikes;

    Silence(long operation, long lookAt) {
      this.operation = operation;
      this.lookAt = lookAt;
    }
  }

  private final Scheduler scheduler;
  private final Supplier<List<? extends Link>> links;
  private final Server server;
  private final Turns turns;

  // Only one turn runs at a time.
  private Map<Link, Silence> silences = Map.of();
  private boolean unreachable;

  public LinkMonitor(Scheduler scheduler, Supplier<List<? extends Link>> links, Server server) {
    this.scheduler = scheduler;
    this.links = links;
    this.server = server;
    this.turns = new Turns(scheduler, () -> TICK, this::isLookDue, this::look);
  }

  public void start() {
    turns.start();
  }

  public void close() {
    turns.close();
  }

  private boolean isLookDue() {
    long now = scheduler.nanoTime();
    Map<Link, Silence> silent = new HashMap<>();
    for (Link link : links.get()) {
      long operation = link.silentIn();
      Silence known = silences.get(link);
      if (operation != 0) {
        silent.put(
            link,
            known != null && known.operation == operation
                ? known
                : new Silence(operation, now + FIRST_LOOK));
      }
    }
    silences = silent;
    return unreachable || silent.values().stream().anyMatch(silence -> now - silence.lookAt >= 0);
  }

  private void look() {
    long now = scheduler.nanoTime();
    List<Backend> backends =
        silences.keySet().stream().map(Link::backend).filter(Objects::nonNull).toList();
    Map<Link, Long> answers = new HashMap<>();
    links.get().forEach(link -> answers.put(link, link.answers()));
    // If no login gets through, the open connections may still show that the server is alive.
    Registration slow = scheduler.schedule(TICK, () -> scheduler.execute(server::checkIdle));
    Map<Backend, Sighting> seen = Map.of();
    SQLException silence = null;
    try {
      seen = server.find(backends);
    } catch (SQLTimeoutException e) {
      silence =
          answers.entrySet().stream().allMatch(link -> link.getKey().answers() == link.getValue())
              ? e
              : null;
    } catch (SQLException | RuntimeException refusal) {
      LoggerFactory.getLogger(LinkMonitor.class)
          .debug("The server refused a look at its backends: {}", SqlErrors.kindOf(refusal));
    }
    slow.cancel();
    if ((silence != null) != unreachable) {
      unreachable = silence != null;
      server.setUnreachable(silence);
    }
    for (Map.Entry<Link, Silence> call : silences.entrySet()) {
      Backend backend = call.getKey().backend();
      Sighting sighting =
          backend == null ? Sighting.UNKNOWN : seen.getOrDefault(backend, Sighting.UNKNOWN);
      judge(call.getKey(), call.getValue(), unreachable ? null : sighting, now);
    }
  }

  /** Null stands for a server that said nothing. */
  private static void judge(Link link, Silence call, @Nullable Sighting sighting, long now) {
    if (link.silentIn() != call.operation) {
      return;
    }
    link.setBlockedBy(sighting == null ? null : sighting.blockedBy());
    if (sighting != null
        && (sighting.state() == Sighting.State.WORKING
            || sighting.state() == Sighting.State.UNKNOWN)) {
      call.strikes = 0;
      call.lookAt = now + AFTER_GOOD_LOOK;
    } else if (now - call.lookAt >= 0) {
      call.lookAt = now + AFTER_BAD_LOOK;
      if (++call.strikes == STRIKES) {
        link.endSilentCall();
      }
    }
  }
}
