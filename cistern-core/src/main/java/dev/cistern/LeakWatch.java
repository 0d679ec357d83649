package dev.cistern;

import dev.cistern.internal.monitor.BorrowTrace;
import dev.cistern.internal.monitor.HolderSnapshot;
import dev.cistern.internal.monitor.JfrEvents;
import dev.cistern.internal.monitor.StackFrames;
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
final class LeakWatch<T> {
  private enum Finding {
    HELD,
    COLLECTED,
    OVERDUE
  }

  private record Batch(String site, String finding) {}

  private final Engine<T> engine;
  private final AtomicBoolean judging = new AtomicBoolean();

  LeakWatch(Engine<T> engine) {
    this.engine = engine;
  }

  /** Notes when each lease was first seen, and has candidates judged. Needs the lock. */
  void watch(long now) {
    boolean candidates = false;
    for (Slot<T> slot : engine.slots.all()) {
      long word = slot.word;
      if (Slot.isHeld(word) && slot.seenLease != Slot.leaseOf(word)) {
        slot.seenAt = now;
        slot.busyAt = slot.createdAt;
        slot.seenLease = Slot.leaseOf(word);
      }
      candidates |= find(slot, word, now) != null;
    }
    if (candidates && judging.compareAndSet(false, true)) {
      engine.report(this::judgeAll);
    }
  }

  void returnedLate(Slot<T> slot, long word, long now) {
    Settings settings = engine.settings;
    Holder holder = engine.holders.snapshot(slot, word, now);
    engine.group.leakLog.returnedLate(settings.subject(), settings.terms().noun(), holder, now);
  }

  private @Nullable Finding find(Slot<T> slot, long word, long now) {
    long lease = Slot.leaseOf(word);
    if (Slot.state(word) != Slot.LENT
        || Slot.has(word, Slot.LONG_HOLD)
        || slot.seenLease != lease) {
      return null;
    }
    Settings settings = engine.settings;
    BorrowTrace trace = Slot.has(word, Slot.TIMED) ? slot.trace : null;
    long age = Holders.leastAge(slot, word, now);
    if (age >= settings.reclaimAfter()) {
      return Finding.OVERDUE;
    } else if (trace != null && trace.isUnreachable() && slot.collectedLease != lease) {
      return Finding.COLLECTED;
    }
    boolean tooLong = Math.min(age, now - slot.busyAt) >= settings.leakThreshold();
    return tooLong && slot.reportedLease != lease ? Finding.HELD : null;
  }

  private void judgeAll() {
    try {
      long now = engine.scheduler.nanoTime();
      Map<Batch, List<Holder>> batches = new LinkedHashMap<>();
      List<Runnable> announcements = new ArrayList<>();
      for (Slot<T> slot : engine.slots.all()) {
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
    long word = slot.word;
    long lease = Slot.leaseOf(word);
    Finding finding = find(slot, word, now);
    if (finding == null) {
      return;
    } else if ((finding == Finding.HELD && engine.holders.isBusy(slot))
        || (finding != Finding.COLLECTED && isMigrating(slot))) {
      slot.busyAt = now;
      return;
    }
    HolderSnapshot holder = engine.holders.snapshot(slot, word, now);
    boolean reclaim =
        finding == Finding.OVERDUE || (finding == Finding.COLLECTED && isReclaimable(slot));
    if (slot.word != word || (reclaim && !reclaim(slot, word, now))) {
      return; // It changed while we looked. If it is still a leak, the next sweep finds it.
    }
    if (finding == Finding.COLLECTED) {
      slot.collectedLease = lease;
    }
    if (holder.trace() == null) {
      engine.captureAllTraces(now);
    }
    if (slot.reportedLease != lease) {
      slot.reportedLease = lease;
      announcements.add(() -> announce(holder, finding == Finding.COLLECTED));
    }
    Batch batch = new Batch(HolderSnapshot.siteOf(holder), word(finding, reclaim));
    batches.computeIfAbsent(batch, unused -> new ArrayList<>()).add(holder);
  }

  private boolean reclaim(Slot<T> slot, long word, long now) {
    AtomicBoolean done = new AtomicBoolean();
    engine.change(() -> done.set(engine.returns.revoke(slot, word, DestroyReason.RECLAIMED, now)));
    return done.get();
  }

  private void announce(Holder holder, boolean unreachable) {
    engine.group.leaks.incrementAndGet();
    engine.group.listeners.leaked(holder, unreachable);
    JfrEvents.leaked(engine.settings.name(), holder);
  }

  private String word(Finding finding, boolean reclaimed) {
    Settings settings = engine.settings;
    String what =
        switch (finding) {
          case HELD -> "has been held for over " + Nanos.format(settings.leakThreshold());
          case OVERDUE -> "was held for over " + Nanos.format(settings.reclaimAfter());
          case COLLECTED -> "was dropped without being closed";
        };
    return reclaimed ? what + ", so the pool destroyed it and freed its place" : what;
  }

  private void log(List<Holder> holders, String finding, long now) {
    Settings settings = engine.settings;
    String advice = settings.terms().leakAdvice();
    if (holders.get(0).borrowStack().isEmpty() && settings.borrowTraces() != BorrowTraces.NEVER) {
      advice += " Every borrow is now traced for a while, so the next report will have its stack.";
    }
    engine.group.leakLog.leaked(
        settings.subject(), settings.terms().noun(), holders, finding, advice, now);
  }

  private boolean isReclaimable(Slot<T> slot) {
    try {
      return engine.lifecycle.isReclaimable(slot.resource);
    } catch (Throwable e) {
      engine.warnRarely("could not ask whether a %s can be reclaimed", e);
      return false;
    }
  }

  private static boolean isMigrating(Slot<?> slot) {
    Thread thread = slot.borrower;
    return thread != null
        && Arrays.stream(thread.getStackTrace())
            .anyMatch(frame -> StackFrames.isMigrationTool(frame.getClassName()));
  }
}
