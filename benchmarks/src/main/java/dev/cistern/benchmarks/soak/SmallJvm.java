package dev.cistern.benchmarks.soak;

import dev.cistern.Scope;
import dev.cistern.testbed.Database;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A bank in a JVM of its own. For each line of input it fills its heap under load, checks its pool
 * and books, and answers in one line. It ends with its input.
 *
 * <p>An error in the bookkeeping raises no false alarm: the transfer's outcome is then unknown.
 */
final class SmallJvm {
  /** Begins a good answer, and is followed by the number of calls that ended in an error. */
  static final String WELL = "well ";

  private static final int FILLS = 2;
  private static final long FULL_NANOS = Duration.ofMillis(400).toNanos();

  @SuppressWarnings("UnusedVariable") // It only keeps the heap full.
  private static volatile Object @Nullable [] ballast;

  private final Findings findings = new Findings();
  private final AtomicLong errors = new AtomicLong();
  private final Stopwatch stopwatch;
  private final Bank bank;
  private final Random random;
  private volatile boolean filling;

  private SmallJvm(Scope owner, Site site, long seed) throws SQLException {
    random = new Random(seed);
    stopwatch = owner.own(new Stopwatch(findings));
    bank = new Bank(owner, site, stopwatch, findings);
  }

  public static void main(String[] args) throws Exception {
    int port = Integer.parseInt(args[0]);
    Database database = new Database("postgresql", port, args[1], args[1], args[2]);
    try (Scope scope = new Scope()) {
      Site site = new Site(Site.Kind.POSTGRES, database, port);
      SmallJvm jvm = new SmallJvm(scope, site, Long.parseLong(args[3]));
      System.out.println(jvm.round(0, 100)); // Loads the classes.
      while (System.in.read() >= 0) {
        System.out.println(jvm.round(FILLS, 10));
      }
    }
  }

  private String round(int fills, int successes) throws Exception {
    errors.set(0);
    // The JDK can lose a virtual thread to a full heap, with every lock that it holds or awaits.
    try (Workers workers = new Workers(findings, /* virtual= */ false)) {
      workers.start(Site.CONNECTIONS + 1, random, Duration.ofMillis(40), this::work);
      expectProgress(successes);
      filling = true;
      for (int i = 0; i < fills; i++) {
        fillTheHeap();
        LockSupport.parkNanos(FULL_NANOS / 2);
      }
      expectProgress(successes);
    }
    filling = false;
    // Calls that began during the errors are over, and from here every failure counts.
    Patience.ofSeconds(30)
        .whileAmiss(this::lostCapacity)
        .ifPresent(loss -> findings.breach(Check.CAPACITY, loss));
    if (fills > 0) {
      stopwatch.check(() -> Stopwatch.SLACK_MILLIS);
    }
    outlastADeadline();
    stopwatch.stopChecking();
    bank.ledger.audit();
    return findings.broken().isEmpty() ? WELL + errors : findings.evidence().replace('\n', ' ');
  }

  private void work(Random own) {
    try {
      bank.work(own);
    } catch (RuntimeException | Error e) {
      // The JDK and the driver wrap a full heap in many ways, with and without a cause.
      if (!filling || e instanceof NoClassDefFoundError) {
        throw e;
      }
      errors.incrementAndGet();
    }
  }

  private void expectProgress(int successes) {
    long goal = findings.number(bank.committed()) + successes;
    if (!Patience.ofSeconds(30).until(() -> findings.number(bank.committed()) >= goal)) {
      findings.breach(Check.HEALS, "no more commits, with " + bank.pool.holders());
    }
  }

  /** A socket that an error has left without an owner closes when it is collected. */
  private Optional<String> lostCapacity() {
    System.gc();
    return bank.lostCapacity();
  }

  private void outlastADeadline() {
    try {
      stopwatch.within(
          Duration.ofMillis(50),
          "a long query",
          () -> {
            try (Connection connection = bank.pool.getConnection()) {
              Sql.sleep(bank.site, connection, 5000);
              return connection;
            }
          });
    } catch (SQLException expected) {
      // The stopwatch judges when it came.
    }
  }

  /** Takes whatever the other threads let go of, for a time that begins with the first error. */
  private static void fillTheHeap() {
    int size = 1 << 16;
    long start = 0;
    while (start == 0 || System.nanoTime() - start < FULL_NANOS) {
      try {
        ballast = new Object[] {ballast, new byte[size]};
      } catch (OutOfMemoryError full) {
        start = start == 0 ? System.nanoTime() : start;
        size /= 32;
      }
    }
    LockSupport.parkNanos(FULL_NANOS);
    ballast = null;
  }
}
