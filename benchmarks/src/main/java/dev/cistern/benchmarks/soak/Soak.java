package dev.cistern.benchmarks.soak;

import dev.cistern.Scope;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;

/** The command: {@code ./benchmark soak [DURATION [SEED]]}. It exits with 1 if a check fails. */
public final class Soak {
  private Soak() {}

  public static void main(String[] args) throws Exception {
    String length = args.length > 0 ? args[0] : "1m";
    if (args.length > 2
        || !length.matches("[1-9]\\d{0,5}[smh]")
        || (args.length == 2 && !args[1].matches("-?\\d{1,18}"))) {
      System.err.printf(
          "Cannot read \"%s\". Give a duration, such as 90s, 30m or 2h, and optionally a whole"
              + " number as the seed.%n",
          String.join(" ", args));
      System.exit(2);
    }
    long seed =
        args.length == 2 ? Long.parseLong(args[1]) : ThreadLocalRandom.current().nextInt(1 << 30);
    System.out.printf(
        "Soak of %s with seed %d, on JDK %s, %s.%n",
        length,
        seed,
        System.getProperty("java.version"),
        Workers.VIRTUAL
            ? "platform and virtual threads"
            : "platform threads only (set JAVA_HOME to JDK 21 or later for virtual ones)");

    boolean passed;
    try (Scope scope = new Scope()) {
      Run run = new Run(scope, seed);
      run.underFaults(Duration.parse("PT" + length));
      run.audit(Patience.ofSeconds(30));
      System.out.println(run.findings);
      passed = run.findings.broken().isEmpty();
    }
    System.exit(passed ? 0 : 1);
  }
}
