package dev.cistern;

import dev.cistern.Call.Kind;
import dev.cistern.internal.util.Nanos;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A pool's background calls. Guarded by the pool's lock.
 *
 * <p>An open or a destroy holds a place under the cap; a check's place is its slot's. A call that
 * the pool gives up on is <i>abandoned</i> and frees its place. Up to maxSize calls can be
 * abandoned for free. Further ones keep a place each, so a lifecycle that hangs for ever ties up a
 * bounded number of threads.
 */
final class Calls<T> {
  private final Engine<T> engine;
  private final List<Call> running = new ArrayList<>(0);

  Calls(Engine<T> engine) {
    this.engine = engine;
  }

  /**
   * Runs the body in the background. The outcome, a result or a failure, goes to {@code then}
   * outside the lock, which must {@link #end} the call.
   */
  <R> void start(Call call, Callable<R> body, BiConsumer<@Nullable R, @Nullable Throwable> then) {
    running.add(call);
    engine.sweeper.within(call.limit, call.startedAt);
    engine.lock.afterwards(
        () -> {
          try {
            engine.execute(() -> run(call, body, then));
          } catch (Throwable noThread) {
            then.accept(null, noThread);
          }
        });
  }

  void end(Call call) {
    running.remove(call);
  }

  /** Gives up on the calls that match. */
  void cut(Predicate<Call> which) {
    for (Call call : running.stream().filter(call -> !call.cut && which.test(call)).toList()) {
      call.cut = true;
      call.abandoned = true;
      engine.lock.afterwards(() -> engine.executeOrRun(call::stop));
      call.onCut.run();
    }
  }

  boolean isEmpty() {
    return running.isEmpty();
  }

  int count(Predicate<Call> which) {
    int count = 0;
    for (int i = 0; i < running.size(); i++) {
      count += which.test(running.get(i)) ? 1 : 0;
    }
    return count;
  }

  /** Counts calls that can be expected to finish soon. */
  int prompt(Kind kind, long now) {
    return running.isEmpty() ? 0 : count(c -> c.kind == kind && !c.abandoned && !c.isSlow(now));
  }

  /** Counts calls that hold a place and have stalled. */
  int slow(Kind kind, long now) {
    return running.isEmpty()
        ? 0
        : count(c -> c.kind == kind && !c.abandoned && !c.extra && c.isSlow(now));
  }

  int extras() {
    return count(call -> call.extra && !call.abandoned);
  }

  int abandoned() {
    return count(call -> call.abandoned);
  }

  /** Returns how many places under the cap the calls hold. */
  int places() {
    return count(call -> call.kind != Kind.CHECK && !call.abandoned && !call.extra)
        + Math.max(0, abandoned() - engine.settings.maxSize());
  }

  /** Returns whether a check of an unsuspected resource has stalled since the last time asked. */
  boolean takeTellingStall(long now) {
    boolean stalled = false;
    for (Call call : running) {
      if (call.telling && call.isSlow(now)) {
        call.telling = false;
        stalled = true;
      }
    }
    return stalled;
  }

  /** Returns how long until a call turns slow or overruns. */
  long untilNextDue(long now) {
    long next = Nanos.FOREVER;
    for (Call call : running) {
      if (!call.cut) {
        long due = call.isSlow(now) ? call.limit : Math.min(call.limit, call.kind.slowAfter);
        next = Math.min(next, Nanos.left(due, call.startedAt, now));
      }
    }
    return next;
  }

  private static <R> void run(
      Call call, Callable<R> body, BiConsumer<@Nullable R, @Nullable Throwable> then) {
    R result = null;
    Throwable failure = null;
    try {
      result = call.run(body);
    } catch (Throwable e) {
      failure = e;
    }
    then.accept(result, failure);
  }
}
