package dev.cistern.benchmarks.soak;

import dev.cistern.Deadline;
import dev.cistern.Scope;
import dev.cistern.benchmarks.soak.Faults.Fault;
import dev.cistern.testbed.Relay;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One soak: a calm spell that sets the footprint, the faults, and the audit. */
final class Run {
  private static final int TELLERS_A_BANK = Site.CONNECTIONS + 1;
  private static final int CALLERS = 8;
  private static final Duration LONGEST_PAUSE = Duration.ofMillis(300);

  final Findings findings = new Findings();
  final Servers servers;
  final Stopwatch stopwatch;
  final List<Bank> banks = new ArrayList<>();
  final FullHeap fullHeap;
  final Web web;
  private final Random random;
  private final Footprint start;

  Run(Scope owner, long seed) throws Exception {
    random = new Random(seed);
    servers = new Servers(owner);
    stopwatch = owner.own(new Stopwatch(findings));
    fullHeap = owner.own(new FullHeap(servers, random, findings));
    for (Site site : servers.sites) {
      Bank.createSchema(site);
      banks.add(new Bank(owner, site, stopwatch, findings));
    }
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
                servers.relays.stream().mapToInt(Relay::open).sum()
                        <= banks.size() * Site.CONNECTIONS
                    && Footprint.isAtRest());
  }

  /** Runs the load under faults for at least this long, with progress on standard error. */
  void underFaults(Duration length) throws Exception {
    Deadline end = Deadline.after(length);
    underFaults(faults -> end.isExpired());
  }

  void underEachFault() throws Exception {
    underFaults(Faults::isRoundOver);
  }

  private void underFaults(Predicate<Faults> enough) throws Exception {
    try (Workers workers = startWorkers()) {
      Faults faults = new Faults(this, workers, random);
      for (int number = 1; number == 1 || !enough.test(faults); number++) {
        Fault fault = faults.next();
        findings.faultBegins("fault " + number + " (" + fault.name() + ")");
        findings.count("faults");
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
    for (Bank bank : banks) {
      bank.ledger.audit();
      findings.add("connections leaked that the pools reported", bank.pool.stats().leaks());
    }
    web.audit();
    start.expectAgain(patience, findings);
  }

  /** Waits for that many more successes of each kind. */
  void expectProgress(Patience patience, int successes) {
    Map<String, Long> before =
        Stream.concat(
                banks.stream().map(Bank::committed), web.routes.stream().map(Web.Route::answered))
            .collect(Collectors.toMap(kind -> kind, findings::number));
    before.forEach(
        (kind, number) -> {
          if (!patience.until(() -> hasReached(kind, number + successes))) {
            findings.breach(Check.HEALS, "no more " + kind);
          }
        });
  }

  private boolean hasReached(String kind, long goal) {
    if (servers.restartPgBouncerIfDead()) {
      findings.count("crashes of PgBouncer that no fault asked for");
    }
    return findings.number(kind) >= goal;
  }

  private void expectCapacity(Patience patience) {
    for (Bank bank : banks) {
      patience
          .whileAmiss(bank::lostCapacity)
          .ifPresent(loss -> findings.breach(Check.CAPACITY, loss));
    }
    patience.whileAmiss(web::lostCapacity).ifPresent(loss -> findings.breach(Check.CAPACITY, loss));
  }

  private Workers startWorkers() throws ReflectiveOperationException {
    Workers workers = new Workers(findings, Workers.VIRTUAL);
    for (Bank bank : banks) {
      workers.start(TELLERS_A_BANK, random, LONGEST_PAUSE, bank::work);
    }
    workers.start(CALLERS, random, LONGEST_PAUSE.dividedBy(2), web::work);
    return workers;
  }
}
