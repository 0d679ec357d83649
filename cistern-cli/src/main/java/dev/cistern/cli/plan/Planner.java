package dev.cistern.cli.plan;

import static dev.cistern.cli.common.Durations.digits;
import static dev.cistern.cli.common.Text.count;
import static dev.cistern.cli.common.Text.format;

import com.google.errorprone.annotations.FormatMethod;
import com.google.errorprone.annotations.FormatString;
import dev.cistern.cli.common.Durations;
import dev.cistern.cli.common.Failure;
import dev.cistern.cli.database.ServerLimits;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Does the arithmetic, and writes down each step.
 *
 * <p>The server's limit is the one hard rule: instances times pool size may not pass it when the
 * fleet is at its largest. Threads, cores and load can only make the size smaller.
 */
final class Planner {
  /** Below this size, a few slow queries stall an instance while the others' connections idle. */
  private static final int CRAMPED = 5;

  // The data source's default, and the least that it accepts.
  private static final Duration USUAL_LIFETIME = Duration.ofMinutes(30);
  private static final Duration SHORTEST_LIFETIME = Duration.ofSeconds(30);

  private final Deployment fleet;
  private final @Nullable ServerLimits server;
  private final List<Plan.Step> steps = new ArrayList<>();
  private final List<String> advice = new ArrayList<>();

  Planner(Deployment fleet, @Nullable ServerLimits server) {
    this.fleet = fleet;
    this.server = server;
  }

  Plan plan() {
    int available = available();
    int peak = peakInstances();
    int share = available / peak;
    step("Share", "%d / %d = %d each, rounded down", available, peak, share);
    long needed = needed();
    int size = fleet.poolSize != null ? fleet.poolSize : narrow(share, needed);
    long total = (long) peak * size;
    if (size > 0) {
      step("Check", "%d x %d = %d against %d", peak, size, total, available);
    }

    String problem = problem(size, share, needed, peak, available);
    boolean cramped = share < CRAMPED || size > share || needed > share;
    boolean shareBudget = cramped && peak > 1 && fleet.fitsIfShared(available);
    if (shareBudget) {
      advice.add(
          format(
              "Fixed shares leave each instance %d. Let busy instances use what idle ones do not,"
                  + " with a fleet budget on PostgreSQL (fleetName and fleetBudget=%d), or put"
                  + " PgBouncer in front (--emit pgbouncer).",
              share, available));
    }
    adviseOnContention(size, total);
    Duration lifetime = lifetime();
    return new Plan(
        size,
        problem == null,
        problem != null
            ? "Does not fit: " + problem
            : format(
                "Pool size %d fits: at most %d of %d connections, with %s.",
                size, total, available, count(peak, "instance")),
        available,
        peak,
        total,
        share,
        shareBudget ? available : null,
        lifetime == null ? null : lifetime.toMillis(),
        steps,
        advice);
  }

  private int available() {
    int limit;
    if (fleet.maxConnections != null) {
      limit = fleet.maxConnections;
    } else if (server != null) {
      limit = server.maxConnections();
    } else {
      throw new Failure(
          "the server's limit is missing. Give --max-connections, or --url to read it.");
    }
    int reserve = Math.max(fleet.reserve, server == null ? 0 : server.reserved());
    int available = Math.max(0, limit - reserve);
    step("Available", "%d allowed - %d in reserve = %d", limit, reserve, limit - reserve);
    for (ServerLimits.Quota quota :
        server == null ? List.<ServerLimits.Quota>of() : server.quotas()) {
      if (quota.applies() && quota.limit() < available) {
        available = quota.limit();
        step("Available", "%d, the limit of the %s %s", available, quota.kind(), quota.name());
      }
    }
    return available;
  }

  private int peakInstances() {
    int surge = fleet.surgeInstances();
    int peak = fleet.scaledOut() + surge;
    if (surge > 0) {
      step("Instances", "%d at most + %d during a deploy = %d", fleet.scaledOut(), surge, peak);
    } else {
      step("Instances", "%d at most", peak);
    }
    return peak;
  }

  /** Returns the least size that carries the load at all, by Little's law. */
  private long needed() {
    if (fleet.rate == null || fleet.hold == null) {
      return 0;
    }
    step(
        "Load",
        "%s a second x %s = %s in use on average, %s in each of %s",
        digits(fleet.rate),
        Durations.format(fleet.hold),
        digits(fleet.busyConnections()),
        digits(busyEach()),
        count(fleet.scaledOut(), "instance"));
    return (long) Math.ceil(busyEach());
  }

  private double busyEach() {
    return fleet.busyConnections() / fleet.scaledOut();
  }

  private int narrow(int share, long needed) {
    long size = share;
    if (needed > 0) {
      // Random arrivals spread the number in use by its square root.
      long enough = (long) Math.ceil(busyEach() + 3 * Math.sqrt(busyEach()));
      step("Bursts", "%1$s + 3 x sqrt(%1$s) = %2$d, rounded up", digits(busyEach()), enough);
      size = Math.min(size, enough);
    } else if (fleet.dbCores != null) {
      // A connection also spends time on the network and in the application.
      step("Cores", "2 x %d = %d is the most one pool can use", fleet.dbCores, 2 * fleet.dbCores);
      size = Math.min(size, 2L * fleet.dbCores);
    }
    if (fleet.threads != null) {
      int fewer = Math.max(1, fleet.threads - 1);
      step("Threads", "%s, so at most %d", count(fleet.threads, "request thread"), fewer);
      size = Math.min(size, fewer);
    }
    return (int) size;
  }

  private @Nullable String problem(int size, int share, long needed, int peak, int available) {
    if (available == 0) {
      return "the reserve takes every connection. Lower --reserve, or raise the server's limit.";
    }
    if (!fleet.fitsIfShared(available)) {
      return format(
          "the load needs %d connections, against %d available. Hold connections for less time, or"
              + " raise the server's limit.",
          (long) Math.ceil(fleet.busyConnections()), available);
    }
    if (size == 0) {
      return format(
          "not even 1 connection each, since %d instances share %d connections.", peak, available);
    }
    if (size > share) {
      return format(
          "%s x %d = %d connections, against %d available. %s",
          count(peak, "instance"),
          size,
          (long) peak * size,
          available,
          share > 0 ? "Lower the pool size to " + share + "." : "Not even 1 each would fit.");
    }
    if (needed > size) {
      return format(
          "the load needs %d connections in each instance, and a pool has %d. Hold connections for"
              + " less time, or raise the limit that binds below.",
          needed, size);
    }
    return null;
  }

  private void adviseOnContention(int size, long total) {
    if (fleet.threads != null && size > 1 && size >= fleet.threads) {
      advice.add(
          format(
              "A pool of %d is not smaller than the %s. Keep it the smaller, so that overload"
                  + " waits in the pool and not in the database.",
              size, count(fleet.threads, "request thread")));
    }
    if (fleet.dbCores != null && total > fleet.dbCores) {
      advice.add(
          format(
              "Up to %d connections share %s. Active ones beyond %d only queue inside the"
                  + " database, so a larger pool adds no throughput.",
              total, count(fleet.dbCores, "core"), fleet.dbCores));
    }
  }

  private @Nullable Duration lifetime() {
    List<Duration> limits = new ArrayList<>(fleet.idleLimits);
    if (server != null && server.idleLimitMillis() > 0) {
      limits.add(Duration.ofMillis(server.idleLimitMillis()));
    }
    if (limits.isEmpty()) {
      return null;
    }
    Duration limit = Collections.min(limits);
    if (limit.compareTo(SHORTEST_LIFETIME) <= 0) {
      advice.add(
          format(
              "An idle limit of %s is too short to stay below, since maxLifetime is at least 30 s."
                  + " Raise it. Cistern keeps within the server's own limit by itself, but cannot"
                  + " see that of a firewall or proxy.",
              Durations.format(limit)));
      return null;
    }
    Duration below = Collections.max(List.of(limit.minus(limit.dividedBy(10)), SHORTEST_LIFETIME));
    Duration lifetime = Collections.min(List.of(below, USUAL_LIFETIME));
    step(
        "Lifetime",
        "maxLifetime %s, below the shortest idle limit of %s",
        Durations.format(lifetime),
        Durations.format(limit));
    return lifetime;
  }

  @FormatMethod
  private void step(String subject, @FormatString String arithmetic, Object... figures) {
    steps.add(new Plan.Step(subject, format(arithmetic, figures)));
  }
}
