package dev.cistern.benchmarks.soak;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.Scope;
import dev.cistern.benchmarks.soak.Web.Route;
import dev.cistern.jdbc.CisternConnection;
import dev.cistern.testbed.Database;
import java.lang.management.ManagementFactory;
import java.lang.management.OperatingSystemMXBean;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.nio.channels.Pipe;
import java.sql.Connection;
import java.time.Duration;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class SoakTest {
  private static final Duration AMPLE = Duration.ofSeconds(30);

  @AutoClose private final Scope scope = new Scope();

  /** One test, so that the sabotage needs no servers or load of its own. */
  @Test
  @Timeout(300)
  void aMinuteOfFaultsBreaksNoCheckAndThenSabotageBreaksEach() throws Exception {
    Run run = new Run(scope, Long.getLong("soak.seed", 1));
    run.stopwatch.check(SoakTest::slackMillis);
    run.underFaults(Duration.ofMinutes(1));
    run.audit(Patience.ofSeconds(30));

    System.out.println(run.findings);
    assertThat(run.findings.broken()).as(run.findings.toString()).isEmpty();
    assertThat(run.findings.number(Bank.UNKNOWN)).as("commits cut off in flight").isPositive();

    run.stopwatch.check(() -> Stopwatch.SLACK_MILLIS);
    tamperWithTheBooks(run);
    changeASessionUnseen(run);
    misbehaveOverHttp(run);
    overrunAndThrow(run);
    run.expectProgress(Patience.ofSeconds(0), 1);
    hoard(run);
    run.awaitRest();
    run.audit(Patience.ofSeconds(0));

    assertThat(run.findings.broken()).containsExactlyInAnyOrder(Check.values());
  }

  /** The command's own slack, unless other work overloads the machine: then that many times it. */
  private static long slackMillis() {
    OperatingSystemMXBean system = ManagementFactory.getOperatingSystemMXBean();
    double load = system.getSystemLoadAverage() / system.getAvailableProcessors();
    return (long) (Stopwatch.SLACK_MILLIS * (load > 2 ? load : 1));
  }

  private static void tamperWithTheBooks(Run run) {
    Ledger ledger = run.bank.ledger;
    int denied = ledger.nextId();
    ledger.rolledBack(denied);
    ledger.committed(ledger.nextId());
    run.servers.database.execute(
        "insert into transfer values (%d, 0, 0, 0)".formatted(denied),
        "update account set balance = balance + 1 where id = 0");
  }

  /** Keeps the driver's own connection past its loan, which no pool can prevent. */
  private static void changeASessionUnseen(Run run) throws Exception {
    Connection kept;
    try (Connection connection = run.bank.pool.getConnection()) {
      kept = connection.unwrap(org.postgresql.jdbc.PgConnection.class);
    }
    assertThat(run.bank.lostCapacity()).isEmpty();
    Database.text(kept, "select set_config('soak.tenant', 'acme', false)");
    assertThat(run.bank.lostCapacity()).isEmpty();
  }

  private static void misbehaveOverHttp(Run run) {
    Route route = run.web.routes.get(0);
    HttpRequest post = route.to("/echo/0").POST(BodyPublishers.noBody()).build();
    run.web.call(route, post, "/echo/0", AMPLE, 1);
    run.web.call(route, post, "/echo/1", AMPLE, 1);
  }

  private static void overrunAndThrow(Run run) throws Exception {
    for (int millis = 400; !run.findings.broken().contains(Check.DEADLINES); millis *= 2) {
      assertThat(millis).as("a sleep that no stall excuses").isLessThan(10_000);
      long sleep = millis;
      run.stopwatch.within(
          Duration.ZERO,
          "a sleep",
          () -> {
            Thread.sleep(sleep);
            return sleep;
          });
    }
    CountDownLatch ran = new CountDownLatch(1);
    try (Workers workers = new Workers(run.findings)) {
      workers.start(
          1,
          new Random(0),
          random -> {
            ran.countDown();
            throw new IllegalStateException("undeclared");
          });
      ran.await();
    }
  }

  /** Keeps a connection, three threads, two descriptors and 8 MiB. */
  private void hoard(Run run) throws Exception {
    scope.own(run.bank.pool.getConnection()).unwrap(CisternConnection.class).expectLongHold();
    byte[] heap = new byte[8 << 20];
    var threads = new ScheduledThreadPoolExecutor(3);
    threads.prestartAllCoreThreads();
    scope.defer(threads::shutdown);
    scope.defer(() -> assertThat(heap).isNotEmpty());
    Pipe pipe = Pipe.open();
    scope.own(pipe.sink());
    scope.own(pipe.source());
  }
}
