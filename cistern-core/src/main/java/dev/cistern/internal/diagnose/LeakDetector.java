package dev.cistern.internal.diagnose;

import dev.cistern.BorrowTraces;
import dev.cistern.DestroyReason;
import dev.cistern.Holder;
import dev.cistern.internal.monitor.BorrowTrace;
import dev.cistern.internal.monitor.HolderSnapshot;
import dev.cistern.internal.monitor.StackFrames;
import dev.cistern.internal.state.PoolConfig;
import dev.cistern.internal.state.PoolState;
import dev.cistern.internal.state.Slot;
import dev.cistern.internal.util.Nanos;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Finds leases that are too old or unreachable. The sweep only notices candidates; judging them
 * asks the lifecycle and logs, so it runs on a worker. A lease is counted as a leak once.
 */
public final class LeakDetector<T> {
  /** Takes a resource from its borrower if its word is still the one seen. Needs the lock. */
  public interface Revoker<T> {
    boolean revoke(Slot<T> slot, long seen, DestroyReason reason);
  }

  private enum Finding {
    HELD,
    COLLECTED,
    OVERDUE
  }

  private record Batch(String site, String finding) {}

  private final PoolState<T> state;
  private final HolderScanner<T> scanner;
  private final Revoker<T> revoker;
  private final AtomicBoolean judging = new AtomicBoolean();

  public LeakDetector(PoolState<T> state, HolderScanner<T> scanner, Revoker<T> revoker) {
    this.state = state;
    this.scanner = scanner;
    this.revoker = revoker;
  }

  /** Notes when each lease was first seen, and has candidates judged. Needs the lock. */
  public void watch(long now) {
    boolean candidates = false;
    for (Slot<T> slot : state.slots.all()) {
      long word = slot.word();
      slot.see(word, now);
      candidates |= find(slot, word, now) != null;
    }
    if (candidates && !judging.get()) {
      state.runLater(this::judgeAll);
    }
  }

  private @Nullable Finding find(Slot<T> slot, long word, long now) {
    if (Slot.state(word) != Slot.LENT || Slot.has(word, Slot.LONG_HOLD) || !slot.wasSeen(word)) {
      return null;
    }
    PoolConfig config = state.config();
    BorrowTrace trace = slot.trace(word);
    long age = slot.leastAge(word, now);
    if (age >= config.reclaimAfter()) {
      return Finding.OVERDUE;
    } else if (trace != null
        && trace.isUnreachable()
        && !slot.wasReported(word, /* asCollected= */ true)) {
      return Finding.COLLECTED;
    }
    boolean tooLong = Math.min(age, slot.sinceBusy(now)) >= config.leakThreshold();
    return tooLong && !slot.wasReported(word, /* asCollected= */ false) ? Finding.HELD : null;
  }

  private void judgeAll() {
    if (!judging.compareAndSet(false, true)) {
      return;
    }
    try {
      long now = state.now();
      Map<Batch, List<Holder>> batches = new LinkedHashMap<>();
      List<Runnable> announcements = new ArrayList<>();
      for (Slot<T> slot : state.slots.all()) {
        judge(slot, batches, announcements, now);
      }
      batches.forEach((batch, holders) -> log(holders, batch.finding, now));
      announcements.forEach(Runnable::run);
    } finally {
      judging.set(false);
    }
  }

  private void judge(
      Slot<T> slot, Map<Batch, List<Holder>> batches, List<Runnable> announcements, long now) {
    long word = slot.word();
    Finding finding = find(slot, word, now);
    if (finding == null) {
      return;
    } else if ((finding == Finding.HELD && scanner.isBusy(slot))
        || (finding != Finding.COLLECTED && isMigrating(slot))) {
      slot.seenBusy(now);
      return;
    }
    HolderSnapshot holder = scanner.snapshot(slot, word, now);
    boolean reclaim =
        finding == Finding.OVERDUE || (finding == Finding.COLLECTED && scanner.isReclaimable(slot));
    if (slot.word() != word || (reclaim && !reclaim(slot, word))) {
      return; // It changed while we looked. If it is still a leak, the next sweep finds it.
    }
    boolean collected = finding == Finding.COLLECTED;
    if (holder.trace() == null) {
      state.captureAllTraces(now);
    }
    if (!slot.wasReported(word, /* asCollected= */ false)) {
      announcements.add(() -> state.monitor.leaked(state.config().name(), holder, collected));
    }
    slot.reported(word, collected);
    Batch batch = new Batch(HolderSnapshot.siteOf(holder), describe(finding, reclaim));
    batches.computeIfAbsent(batch, unused -> new ArrayList<>()).add(holder);
  }

  private boolean reclaim(Slot<T> slot, long word) {
    AtomicBoolean done = new AtomicBoolean();
    state.change(() -> done.set(revoker.revoke(slot, word, DestroyReason.RECLAIMED)));
    return done.get();
  }

  private String describe(Finding finding, boolean reclaimed) {
    PoolConfig config = state.config();
    String what =
        switch (finding) {
          case HELD -> "has been held for over " + Nanos.format(config.leakThreshold());
          case OVERDUE -> "was held for over " + Nanos.format(config.reclaimAfter());
          case COLLECTED -> "was dropped without being closed";
        };
    return reclaimed ? what + ", so the pool destroyed it and freed its place" : what;
  }

  private void log(List<Holder> holders, String finding, long now) {
    PoolConfig config = state.config();
    String advice = config.terms().leakAdvice();
    if (holders.get(0).borrowStack().isEmpty() && config.borrowTraces() != BorrowTraces.NEVER) {
      advice += " Every borrow is now traced for a while, so the next report will have its stack.";
    }
    state
        .monitor
        .leakReporter()
        .leaked(config.subject(), config.noun(), holders, finding, advice, now);
  }

  private static boolean isMigrating(Slot<?> slot) {
    Thread thread = slot.user(slot.word());
    return thread != null
        && Arrays.stream(thread.getStackTrace())
            .anyMatch(frame -> StackFrames.isMigrationTool(frame.getClassName()));
  }
}
