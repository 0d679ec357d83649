package dev.cistern.benchmarks.soak;

import dev.cistern.Action;
import dev.cistern.testbed.Relay;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;

/** The schedule: every kind of fault once, in an order that the seed shuffles, and then again. */
final class Faults {
  /** Striking begins the fault, lets it last and ends it. */
  record Fault(String name, Action<InterruptedException> strike) {}

  private final Servers servers;
  private final Random random;
  private final List<Fault> kinds;
  private final List<Fault> round = new ArrayList<>();

  Faults(Servers servers, Bank bank, Web web, Workers workers, Random random) {
    this.servers = servers;
    this.random = random;
    kinds =
        List.of(
            new Fault(
                "kill the backends", () -> servers.postgres.terminateSessions(servers.database)),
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
                () -> often(unused -> servers.relays().forEach(Relay::reset), 100)),
            new Fault("slow the network", () -> network(this::slow, r -> r.delay(Duration.ZERO))),
            new Fault("interrupt threads", () -> often(workers::interruptOne, 1)),
            new Fault("leak leases", () -> leak(bank, web)));
  }

  Fault next() {
    if (round.isEmpty()) {
      round.addAll(kinds);
      Collections.shuffle(round, random);
    }
    return round.remove(0);
  }

  private void outage(Runnable begin, Runnable end) throws InterruptedException {
    begin.run();
    Thread.sleep(random.nextInt(300, 1800));
    end.run();
  }

  private void network(Consumer<Relay> begin, Consumer<Relay> end) throws InterruptedException {
    outage(() -> servers.relays().forEach(begin), () -> servers.relays().forEach(end));
  }

  private void freezeHandshakes(Relay relay) {
    relay.freezeNewAfter(random.nextInt(200));
    relay.reset();
  }

  private void slow(Relay relay) {
    relay.delay(Duration.ofMillis(random.nextInt(20, 120)));
  }

  /**
   * Requests arrive, and their connections break before the deadline: a retry would double them.
   */
  private void loseAnswers() throws InterruptedException {
    for (int i = 0; i < 6; i++) {
      servers.relays().forEach(relay -> relay.freezeAfter(0));
      Thread.sleep(random.nextInt(10, 60));
      servers.relays().forEach(Relay::thawNew);
      servers.relays().forEach(Relay::reset);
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
  private void leak(Bank bank, Web web) {
    for (int i = 0; i < 2; i++) {
      bank.leak(random.nextInt(Ledger.ACCOUNTS));
      web.leak(random);
    }
    if (random.nextBoolean()) {
      System.gc();
    }
  }
}
