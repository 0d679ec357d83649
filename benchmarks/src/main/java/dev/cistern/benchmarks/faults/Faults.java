package dev.cistern.benchmarks.faults;

import static dev.cistern.benchmarks.faults.Trial.spawn;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.cistern.Use;
import dev.cistern.testbed.Postgres;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Future;
import java.util.stream.Stream;

/** Runs each fault against each pool on PostgreSQL, and prints a Markdown table. */
public final class Faults {
  private enum Company {
    /** It mostly waits, so the four pools run side by side. */
    TOGETHER,
    /** Side by side, each on a server of its own. */
    OWN_SERVER,
    /** It needs the processors. */
    ALONE
  }

  private record Scenario(
      String title, int size, Company company, Use<Trial, String, Exception> run) {
    Scenario(String title, int size, Use<Trial, String, Exception> run) {
      this(title, size, Company.TOGETHER, run);
    }
  }

  private static final long STAGGER_MILLIS = 1200;
  private static final long STAGGER_MILLIS_PER_CONNECTION = 300;
  private static final List<Scenario> SCENARIOS =
      List.of(
          new Scenario("Kinds of session state that reach the next borrower", 1, Bleeding::kinds),
          new Scenario("The same by less obvious routes", 1, Bleeding::routes),
          new Scenario("Borrowers after whom the init SQL's setting is lost", 1, Bleeding::initSql),
          new Scenario("Round trips added to 200 plain borrows", 1, Bleeding::roundTrips),
          new Scenario(
              "Calls on closed handles that reach the next borrower", 1, Bleeding::staleHandles),
          new Scenario(
              "Backends killed under load: errors in later borrows",
              10,
              Company.ALONE,
              Outages::killedUnderLoad),
          new Scenario(
              "10 just-used connections killed: errors in the next 10 queries",
              10,
              Company.ALONE,
              Outages::killedJustAfterUse),
          new Scenario("10 idle connections go silent, new ones work", 10, Outages::idleGoSilent),
          new Scenario(
              "Everything goes silent; then new connections work", 10, Outages::totalFreeze),
          new Scenario(
              "1 s budget: a 0.7 s wait, then a slow query", 1, Budgets::waitThenSlowQuery),
          new Scenario("1 s budget: three queries of 0.6 s", 1, Budgets::threeQueries),
          new Scenario("1 s budget: the connection goes silent", 1, Budgets::silentConnection),
          new Scenario("1 s budget: the cancel request hangs too", 1, Budgets::cancelHangsToo),
          new Scenario(
              "Open sessions turn read-only, new ones can write: failed writes of 50 in 5 s",
              5,
              Company.OWN_SERVER,
              Outages::turnedReadOnly),
          new Scenario(
              "64 threads, 5 connections, random interrupts", 5, Company.ALONE, Crowds::interrupts),
          new Scenario(
              "32 threads, 4 connections, 1 ms hold: wait p99 / max, ms",
              4,
              Company.ALONE,
              Crowds::waits),
          new Scenario(
              "The timeout names the method that holds the connection", 1, Crowds::namesTheHolder));

  private Faults() {}

  /** Takes no arguments. */
  public static void main(String[] arguments) throws Exception {
    System.setProperty("org.slf4j.simpleLogger.defaultLogLevel", "off");
    Map<Scenario, List<Future<String>>> cells = new HashMap<>();
    try (Postgres server = Postgres.start("max_connections=300")) {
      for (Scenario scenario : in(Company.OWN_SERVER)) {
        List<Future<String>> row = start(scenario, server);
        cells.put(scenario, row);
        await(row);
      }
      // Staggered, so that the logins of one scenario seldom delay the clock of another.
      for (Scenario scenario : in(Company.TOGETHER)) {
        cells.put(scenario, start(scenario, server));
        Thread.sleep(STAGGER_MILLIS + scenario.size * STAGGER_MILLIS_PER_CONNECTION);
      }
      for (List<Future<String>> row : cells.values()) {
        await(row);
      }
      for (Scenario scenario : in(Company.ALONE)) {
        cells.put(scenario, start(scenario, server));
      }
    }
    print("Scenario", Stream.of(Contender.values()).map(contender -> contender.title).toList());
    print("---", Collections.nCopies(Contender.values().length, "---"));
    for (Scenario scenario : SCENARIOS) {
      print(scenario.title, await(Objects.requireNonNull(cells.get(scenario))));
    }
    System.exit(0); // Some of the pools leave threads behind.
  }

  private static List<Scenario> in(Company company) {
    return SCENARIOS.stream().filter(scenario -> scenario.company == company).toList();
  }

  private static List<Future<String>> start(Scenario scenario, Postgres shared) throws Exception {
    List<Future<String>> row = new ArrayList<>();
    for (Contender contender : Contender.values()) {
      row.add(spawn(() -> run(scenario, contender, shared)));
      if (scenario.company == Company.ALONE) {
        await(row);
      }
    }
    return row;
  }

  private static String run(Scenario scenario, Contender contender, Postgres shared)
      throws Exception {
    try (Postgres own = scenario.company == Company.OWN_SERVER ? Postgres.start() : null;
        Trial trial = new Trial(contender, own == null ? shared : own, scenario.size)) {
      return scenario.run.apply(trial);
    } catch (SQLException e) {
      return "fails: " + e.getClass().getSimpleName();
    }
  }

  @CanIgnoreReturnValue
  private static List<String> await(List<Future<String>> row) throws Exception {
    List<String> results = new ArrayList<>();
    for (Future<String> cell : row) {
      results.add(cell.get());
    }
    return results;
  }

  private static void print(String first, List<String> others) {
    System.out.println("| " + first + " | " + String.join(" | ", others) + " |");
  }
}
