package dev.cistern.benchmarks.faults;

import static dev.cistern.benchmarks.faults.Trial.onThreads;
import static dev.cistern.benchmarks.faults.Trial.spawn;
import static dev.cistern.benchmarks.faults.Trial.timed;

import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Dead, silent and read-only servers. */
final class Outages {
  private static final String QUERY = "SELECT 1";

  /** Longer than any of the pools trusts a connection without asking. */
  private static final long IDLE_MILLIS = 1000;

  private Outages() {}

  private static long failures(Trial trial, int queries) {
    return IntStream.range(0, queries).filter(i -> !trial.works(QUERY)).count();
  }

  private static void kill(Trial trial) throws InterruptedException {
    trial.server.terminateSessions(trial.login);
    Thread.sleep(20); // For the relay to pass the news on.
  }

  static String killedUnderLoad(Trial trial) throws Exception {
    AtomicBoolean killed = new AtomicBoolean();
    Callable<Long> load =
        () -> {
          while (!killed.get()) {
            trial.works(QUERY);
            Thread.sleep(40);
          }
          return failures(trial, 20);
        };
    Future<List<Long>> later = spawn(() -> onThreads(4, load));
    Thread.sleep(200);
    kill(trial);
    killed.set(true);
    return Long.toString(later.get().stream().mapToLong(Long::longValue).sum());
  }

  static String killedJustAfterUse(Trial trial) throws Exception {
    trial.fill();
    kill(trial);
    return Long.toString(failures(trial, 10));
  }

  static String idleGoSilent(Trial trial) throws Exception {
    trial.relay.freezeExisting();
    Thread.sleep(IDLE_MILLIS);
    return timed(() -> trial.works(QUERY));
  }

  static String totalFreeze(Trial trial) throws Exception {
    trial.relay.freeze();
    Thread.sleep(IDLE_MILLIS);
    String during = timed(() -> trial.works(QUERY));
    trial.relay.thawNew();
    return during
        + "; "
        + timed(() -> Stream.generate(() -> trial.works(QUERY)).limit(100).anyMatch(ok -> ok));
  }

  /** Needs a server of its own. */
  static String turnedReadOnly(Trial trial) throws Exception {
    // A role's own setting wins, but only in sessions that start from now on.
    trial.admin.execute(
        "ALTER ROLE postgres SET default_transaction_read_only = off",
        "ALTER ROLE " + trial.login.user() + " SET default_transaction_read_only = off");
    trial.server.set("default_transaction_read_only", "off");
    trial.admin.execute(
        "ALTER SYSTEM SET default_transaction_read_only = on", "SELECT pg_reload_conf()");
    Thread.sleep(200);
    int failed = 0;
    for (int i = 0; i < 50; i++) {
      failed += trial.works("INSERT INTO t VALUES (1)") ? 0 : 1;
      Thread.sleep(100);
    }
    return Integer.toString(failed);
  }
}
