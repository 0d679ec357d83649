package dev.cistern.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.cistern.Action;
import dev.cistern.Deadline;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;

/** Checks promises about time on a machine that may be busy. */
final class Timing {
  /** Long enough for a statement to reach its server first. */
  static final Duration BUDGET = Duration.ofMillis(300);

  private static final int MAJORITY = 3;

  private Timing() {}

  /**
   * Asserts that a scenario, which returns the time that counts, keeps within a limit in most of up
   * to five runs. A busy machine may slow two of them.
   */
  static void assertWithin(long millis, Callable<Duration> scenario) throws Exception {
    List<Long> fast = new ArrayList<>();
    List<Long> slow = new ArrayList<>();
    while (fast.size() < MAJORITY && slow.size() < MAJORITY) {
      long time = scenario.call().toMillis();
      (time <= millis ? fast : slow).add(time);
    }
    assertThat(slow).as("runs over %d ms, beside %s", millis, fast).hasSizeLessThan(MAJORITY);
  }

  static Duration time(Action<Exception> action) throws Exception {
    long start = System.nanoTime();
    action.run();
    return Duration.ofNanos(System.nanoTime() - start);
  }

  /** What work threw, and how long after its deadline. */
  record Overrun(Throwable thrown, Duration late) {}

  static Overrun overrun(Duration budget, Action<Exception> work) throws Exception {
    Throwable[] thrown = new Throwable[1];
    Duration took = time(() -> thrown[0] = catchThrowable(() -> Deadline.after(budget).run(work)));
    assertThat(took).as("time until %s", thrown[0]).isGreaterThanOrEqualTo(budget);
    return new Overrun(thrown[0], took.minus(budget));
  }

  static Throwable thrownInBudget(Action<Exception> work) throws Exception {
    Overrun overrun = overrun(BUDGET, work);
    assertThat(overrun.late()).isLessThan(Duration.ofSeconds(2));
    return overrun.thrown();
  }

  static Deadline expired() {
    return Deadline.after(Duration.ZERO);
  }

  /** Runs work on a thread of its own. */
  static <T> Future<T> spawn(String name, Callable<T> work) {
    FutureTask<T> task = new FutureTask<>(work);
    Thread thread = new Thread(task, name);
    thread.setDaemon(true);
    thread.start();
    return task;
  }
}
