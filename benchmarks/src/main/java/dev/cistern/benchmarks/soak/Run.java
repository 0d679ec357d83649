package dev.cistern.benchmarks.soak;

import dev.cistern.Deadline;
import dev.cistern.Scope;
import dev.cistern.benchmarks.soak.Faults.Fault;
import dev.cistern.testbed.Relay;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One soak: a calm spell that sets the footprint, the faults, and the audit. */
final class Run {
  private static final int TELLERS = 10;
  private static final int CALLERS = 8;

  final Findings findings = new Findings();
  final Servers servers;
  final Stopwatch stopwatch;
  final Bank bank;
  final Web web;
  private final Random random;
  private final Footprint start;

  Run(Scope owner, long seed) throws Exception {
    random = new Random(seed);
    servers = new Servers(owner);
    stopwatch = owner.own(new Stopwatch(findings));
    bank = new Bank(owner, servers, stopwatch, findings);
    web = new Web(owner, servers, stopwatch, findings);

    Workers calm = startWorkers();
    try (calm) {
      expectProgress(Patience.ofSeconds(60), 20);
    }
    expectCapacity(Patience.ofSeconds(30));
    awaitRest();
    stopwatch.check(() -> Stopwatch.SLACK_MILLIS);
    start = Footprint.now();
    start.note("start", findings);
  }

  void awaitRest() {
    // Idle HTTP connections close, and then the threads that closed them end.
    Patience.ofSeconds(30)
        .until(
            () ->
                servers.relays().stream().mapToInt(Relay::open).sum() <= Bank.CONNECTIONS
                    && Footprint.isAtRest());
  }

  /** Runs the load under faults for at least this long, with progress on standard error. */
  void underFaults(Duration length) throws Exception {
    Deadline end = Deadline.after(length);
    try (Workers workers = startWorkers()) {
      Faults faults = new Faults(servers, bank, web, workers, random);
      for (int number = 1; !end.isExpired(); number++) {
        Fault fault = faults.next();
        findings.faultBegins("fault " + number + " (" + fault.name() + ")");
        findings.count("faults: " + fault.name());
        fault.strike().run();
        long ended = System.nanoTime();
        expectProgress(Patience.ofSeconds(30), 1);
        findings.highest(
            "ms from a fault's end until every kind of call had succeeded, at most",
            Duration.ofNanos(System.nanoTime() - ended).toMillis());
        Thread.sleep(random.nextInt(200, 1200));
        System.err.print('.');
      }
    }
    System.err.println();
  }

  void audit(Patience patience) throws IOException, SQLException {
    findings.faultBegins("the load");
    expectCapacity(patience);
    bank.ledger.audit();
    web.audit();
    start.expectAgain(patience, findings);
  }

  /** Waits for that many more successes of each kind. */
  void expectProgress(Patience patience, int successes) {
    Map<String, Long> before =
        Stream.concat(Stream.of(Bank.COMMITTED), web.routes.stream().map(Web.Route::answered))
            .collect(Collectors.toMap(kind -> kind, findings::number));
    before.forEach(
        (kind, number) -> {
          if (!patience.until(() -> findings.number(kind) >= number + successes)) {
            findings.breach(Check.HEALS, "no more " + kind);
          }
        });
  }

  private void expectCapacity(Patience patience) {
    patience
        .whileAmiss(() -> bank.lostCapacity().or(web::lostCapacity))
        .ifPresent(loss -> findings.breach(Check.CAPACITY, loss));
  }

  private Workers startWorkers() throws ReflectiveOperationException {
    Workers workers = new Workers(findings);
    workers.start(TELLERS, random, bank::work);
    workers.start(CALLERS, random, web::work);
    return workers;
  }
}
