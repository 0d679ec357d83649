package dev.cistern.benchmarks.soak;

import dev.cistern.Action;
import dev.cistern.Scope;
import dev.cistern.testbed.Relay;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;

/** The schedule: every kind of fault once, in an order that the seed shuffles, and then again. */
final class Faults {
  /** Striking begins the fault, lets it last and ends it. */
  record Fault(String name, Action<Exception> strike) {}

  /** On MySQL, where it is a login. */
  private static final int ROUND_TRIPS_OF_A_CANCEL = 9;

  private final Servers servers;
  private final Findings findings;
  private final Random random;
  private final List<Fault> kinds;
  private final List<Fault> round = new ArrayList<>();
  private int overloads;

  /** Takes locks that last as long as the session. */
  private interface Locker {
    void lock(Site site, Connection administrator) throws SQLException;
  }

  Faults(Run run, Workers workers, Random random) {
    this.servers = run.servers;
    this.findings = run.findings;
    this.random = random;
    kinds =
        List.of(
            new Fault("kill the backends", servers::terminateSessions),
            new Fault("restart PgBouncer", servers.pgBouncer::restart),
            new Fault("restart MySQL", servers.mySql::restart),
            new Fault("stall commits", () -> stall(Ledger::stallCommits)),
            new Fault("lock the accounts", () -> stall(Faults::lockAccounts)),
            new Fault("overload", () -> nextOf(run.banks).overload()),
            new Fault("fill a heap", run.fullHeap::strike),
            new Fault(
                "restart PostgreSQL",
                () -> outage(servers.postgres::stop, servers.postgres::startAgain)),
            new Fault(
                "crash PostgreSQL",
                () -> outage(servers.postgres::crash, servers.postgres::startAgain)),
            new Fault(
                "restart nginx", () -> outage(servers.nginx::stop, servers.nginx::startAgain)),
            new Fault(
                "restart tinyproxy",
                () -> outage(servers.tinyproxy::stop, servers.tinyproxy::startAgain)),
            new Fault("freeze the network", () -> network(Relay::freeze, Relay::thaw)),
            new Fault("freeze open connections", () -> network(Relay::freezeExisting, Relay::thaw)),
            new Fault("freeze handshakes", () -> network(this::freezeHandshakes, Relay::thaw)),
            new Fault("lose the answers", this::loseAnswers),
            new Fault(
                "reset the network",
                () -> often(unused -> servers.relays.forEach(Relay::reset), 100)),
            new Fault("slow the network", () -> slow(run)),
            new Fault("interrupt threads", () -> often(workers::interruptOne, 1)),
            new Fault("leak leases", () -> leak(run.banks, run.web)));
  }

  boolean isRoundOver() {
    return round.isEmpty();
  }

  Fault next() {
    if (round.isEmpty()) {
      round.addAll(kinds);
      Collections.shuffle(round, random);
    }
    return round.remove(0);
  }

  private Bank nextOf(List<Bank> banks) {
    return banks.get(overloads++ % banks.size());
  }

  private void stall(Locker locker) throws SQLException, InterruptedException {
    try (Scope locks = new Scope()) {
      for (Site site : servers.sites) {
        locker.lock(site, locks.own(servers.administrator(site).connect()));
      }
      Backends.watch(servers.sites, Duration.ofMillis(random.nextInt(1500, 4000)), findings);
    }
  }

  /** A table lock would risk a deadlock with the transfers. */
  private static void lockAccounts(Site site, Connection administrator) throws SQLException {
    administrator.setAutoCommit(false);
    Sql.execute(administrator, "select id from account for update skip locked");
  }

  private void outage(Runnable begin, Runnable end) throws InterruptedException {
    begin.run();
    Thread.sleep(random.nextInt(300, 1800));
    end.run();
  }

  private void network(Consumer<Relay> begin, Consumer<Relay> end) throws InterruptedException {
    outage(() -> servers.relays.forEach(begin), () -> servers.relays.forEach(end));
  }

  private void freezeHandshakes(Relay relay) {
    relay.freezeNewAfter(random.nextInt(200));
    relay.reset();
  }

  /**
   * A pool takes the server's distance from its latest login, and gives a cancel that much longer.
   * So the allowance stays until each pool has logged in anew.
   */
  private void slow(Run run) throws InterruptedException {
    Duration delay = Duration.ofMillis(random.nextInt(20, 120));
    run.stopwatch.allowForCancels(delay.multipliedBy(ROUND_TRIPS_OF_A_CANCEL));
    network(relay -> relay.delay(delay), relay -> relay.delay(Duration.ZERO));
    Thread.sleep(2 * delay.toMillis());
    run.banks.forEach(bank -> bank.pool.retireAll());
    run.expectProgress(Patience.ofSeconds(30), 2 * Site.CONNECTIONS);
    run.stopwatch.allowForCancels(Duration.ZERO);
  }

  /**
   * Requests arrive, and their connections break before the deadline: a retry would double them.
   */
  private void loseAnswers() throws InterruptedException {
    for (int i = 0; i < 6; i++) {
      servers.relays.forEach(relay -> relay.freezeAfter(0));
      Thread.sleep(random.nextInt(10, 60));
      servers.relays.forEach(Relay::thawNew);
      servers.relays.forEach(Relay::reset);
      Thread.sleep(200);
    }
  }

  private void often(Consumer<Random> blow, int pauseMillis) throws InterruptedException {
    for (int i = 0; i < 1000 / pauseMillis; i++) {
      blow.accept(random);
      Thread.sleep(pauseMillis);
    }
  }

  /** A forgotten connection comes back when it is collected, or else by its age. */
  private void leak(List<Bank> banks, Web web) {
    for (int i = 0; i < 2; i++) {
      banks.get(random.nextInt(banks.size())).leak(random.nextInt(Ledger.ACCOUNTS));
      web.leak(random);
    }
    if (random.nextBoolean()) {
      System.gc();
    }
  }
}
