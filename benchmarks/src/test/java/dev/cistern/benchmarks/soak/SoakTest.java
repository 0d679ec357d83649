package dev.cistern.benchmarks.soak;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.zaxxer.hikari.HikariDataSource;
import dev.cistern.Action;
import dev.cistern.Scope;
import dev.cistern.benchmarks.soak.Web.Route;
import dev.cistern.jdbc.CisternConnection;
import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.jdbc.SessionReset;
import dev.cistern.jdbc.internal.handle.Handles;
import dev.cistern.testbed.Database;
import java.lang.management.ManagementFactory;
import java.lang.management.OperatingSystemMXBean;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.nio.channels.Pipe;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Tag("wide")
class SoakTest {
  private static final Duration AMPLE = Duration.ofSeconds(30);

  @AutoClose private final Scope scope = new Scope();

  /** One test, so that the sabotage needs no servers or load of its own. */
  @Test
  @Timeout(600)
  void aRoundOfFaultsBreaksNoCheckAndThenSabotageBreaksEach() throws Exception {
    Run run = new Run(scope, Long.getLong("soak.seed", 1));
    run.stopwatch.check(SoakTest::slackMillis);
    run.underEachFault();
    run.audit(Patience.ofSeconds(30));

    System.out.println(run.findings);
    assertThat(run.findings.broken()).as(run.findings.toString()).isEmpty();
    assertThat(run.findings.number(Bank.UNKNOWN)).as("commits cut off in flight").isPositive();
    assertThat(run.findings.number(Bank.SWALLOWED)).isPositive();

    run.stopwatch.check(() -> Stopwatch.SLACK_MILLIS);
    expectToBreak(run, Check.OWN_ROWS, () -> serveTenantsWithoutResets(run));
    expectToBreak(run, Check.COMMITS_EXIST, () -> swallowErrorsOnAPlainPool(run));
    expectToBreak(run, Check.OVERLOAD, () -> overloadAPlainQueue(run));
    expectToBreak(run, Check.BACKENDS, () -> abandonStalledCommits(run));
    expectToBreak(run, Check.WHOLE_UPLOADS, () -> repeatAOneShotUpload(run));
    expectToBreak(run, Check.FULL_HEAP, () -> robTheSmallJvm(run));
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

  private static void expectToBreak(Run run, Check check, Action<Exception> sabotage)
      throws Exception {
    long before = run.findings.breaches(check);
    sabotage.run();
    assertThat(run.findings.breaches(check)).as("breaches of %s", check).isGreaterThan(before);
  }

  private static void serveTenantsWithoutResets(Run run) throws Exception {
    for (Bank bank : run.banks) {
      expectToBreak(run, Check.OWN_ROWS, () -> serveTenantsWithoutResets(bank));
    }
    run.servers.pgBouncer.restart(); // Its server sessions have tenants now.
  }

  private static void serveTenantsWithoutResets(Bank bank) throws SQLException {
    Random random = new Random(0);
    try (CisternDataSource pool = bank.site.newPool()) {
      pool.setEarlyRelease(false);
      pool.setSessionReset(SessionReset.NEVER);
      for (int i = 0; i < 20; i++) {
        try (Connection connection = pool.getConnection()) {
          bank.tenants.visit(connection, random);
        }
      }
    }
  }

  /** The driver's commit returns although PostgreSQL has rolled back. */
  private static void swallowErrorsOnAPlainPool(Run run) throws SQLException {
    Bank bank = run.banks.get(0);
    Random random = new Random(0);
    try (HikariDataSource pool = plainPool(bank.site)) {
      for (int i = 0; i < 50; i++) {
        bank.transferByHand(pool, AMPLE, random);
      }
    }
    bank.ledger.audit();
  }

  private static void overloadAPlainQueue(Run run) throws Exception {
    Site site = run.servers.sites.get(0);
    run.stopwatch.stopChecking(); // That check has a sabotage of its own.
    try (HikariDataSource pool = plainPool(site)) {
      new Crowd(site, pool, run.stopwatch, run.findings).surge();
    }
    run.stopwatch.check(() -> Stopwatch.SLACK_MILLIS);
  }

  private static HikariDataSource plainPool(Site site) {
    HikariDataSource pool = new HikariDataSource();
    pool.setJdbcUrl(site.database().url());
    pool.setUsername(site.database().user());
    pool.setPassword(site.database().password());
    pool.setMaximumPoolSize(Site.CONNECTIONS);
    pool.setConnectionTimeout(500);
    return pool;
  }

  /** Each client gives up on a socket timeout, and the next one connects. */
  private static void abandonStalledCommits(Run run) throws Exception {
    Bank bank = run.banks.get(0);
    try (Connection administrator = run.servers.administrator(bank.site).connect()) {
      Ledger.stallCommits(bank.site, administrator);
      for (int i = 0; i < Backends.bound(bank.site); i++) {
        try (Connection client = bank.site.database().connect()) {
          client.setNetworkTimeout(Runnable::run, 50);
          String sql = "insert into transfer values (?, 0, 0, 0)";
          assertThatThrownBy(() -> Sql.execute(client, sql, bank.ledger.nextId()))
              .isInstanceOf(SQLException.class);
        }
      }
      Backends.watch(List.of(bank.site), Duration.ofSeconds(2), run.findings);
    }
  }

  private static void repeatAOneShotUpload(Run run) throws Exception {
    BodyPublisher body = Web.oneShot(100);
    for (int attempt = 0; attempt < 2; attempt++) {
      run.web.upload(run.web.routes.get(0), "PUT", body, 100, AMPLE, 1);
    }
    // nginx logs a request after it has answered.
    run.web.upload(run.web.routes.get(0), "PUT", Web.oneShot(1), 1, AMPLE, 1);
    run.web.audit();
  }

  private static void robTheSmallJvm(Run run) throws Exception {
    for (int i = 0; i < 3 && run.findings.breaches(Check.FULL_HEAP) == 0; i++) {
      run.fullHeap.database().execute("update account set balance = 0 where id = 0");
      run.fullHeap.strike();
    }
  }

  private static void tamperWithTheBooks(Run run) {
    Ledger ledger = run.banks.get(0).ledger;
    int denied = ledger.nextId();
    ledger.rolledBack(denied);
    run.servers
        .sites
        .get(0)
        .database()
        .execute(
            "insert into transfer values (%d, 0, 0, 0)".formatted(denied),
            "update account set balance = balance + 1 where id = 0");
  }

  /** Takes the driver's own connection from inside the pool, which would stop one from unwrap. */
  private static void changeASessionUnseen(Run run) throws Exception {
    Connection kept;
    try (Connection connection = run.banks.get(0).pool.getConnection()) {
      kept = Handles.sessionOf(connection).connection;
    }
    assertThat(run.banks.get(0).lostCapacity()).isEmpty();
    Database.text(kept, "select set_config('soak.tenant', 'acme', false)");
    assertThat(run.banks.get(0).lostCapacity()).isEmpty();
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
    try (Workers workers = new Workers(run.findings, /* virtual= */ false)) {
      workers.start(
          1,
          new Random(0),
          Duration.ofMillis(20),
          random -> {
            ran.countDown();
            throw new IllegalStateException("undeclared");
          });
      ran.await();
    }
  }

  /** Keeps a connection, three threads, two descriptors and 8 MiB. */
  private void hoard(Run run) throws Exception {
    scope
        .own(run.banks.get(0).pool.getConnection())
        .unwrap(CisternConnection.class)
        .expectLongHold();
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
