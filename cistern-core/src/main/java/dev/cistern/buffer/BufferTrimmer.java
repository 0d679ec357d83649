package dev.cistern.buffer;

import dev.cistern.DestroyReason;
import dev.cistern.Holder;
import dev.cistern.internal.monitor.HolderSnapshot;
import dev.cistern.internal.monitor.JfrEvents;
import dev.cistern.internal.monitor.LeakReporter;
import dev.cistern.internal.monitor.Listeners;
import dev.cistern.internal.monitor.TraceSampler;
import dev.cistern.internal.util.CoalescingTimer;
import dev.cistern.internal.util.Nanos;
import dev.cistern.internal.util.Scheduler;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;

/** Drops buffers that stay idle and reports leaks. It runs only while the pool has a buffer. */
final class BufferTrimmer {
  private static final String NOUN = "buffer";
  private static final String ADVICE =
      "Close the lease with try-with-resources, or call expectLongHold() if the hold is meant.";

  private final BufferConfig config;
  private final Scheduler scheduler;
  private final BufferInventory inventory;
  private final Listeners listeners;
  private final TraceSampler tracer;
  private final String subject;
  private final long period;
  private final CoalescingTimer timer;
  private final LeakReporter log = new LeakReporter();
  private final AtomicLong leaks = new AtomicLong();
  private final AtomicBoolean sweeping = new AtomicBoolean();

  BufferTrimmer(
      BufferConfig config,
      Scheduler scheduler,
      BufferInventory inventory,
      Listeners listeners,
      TraceSampler tracer) {
    this.config = config;
    this.scheduler = scheduler;
    this.inventory = inventory;
    this.listeners = listeners;
    this.tracer = tracer;
    subject = "Buffer pool \"" + config.name() + "\"";
    long shortest = Math.min(config.idleTimeout(), config.leakThreshold());
    period = Math.max(10 * Nanos.MILLI, Math.min(shortest / 4, Nanos.SECOND));
    timer = new CoalescingTimer(scheduler, () -> scheduler.execute(this::run));
  }

  void start(long now) {
    timer.within(period, now);
  }

  void stop() {
    timer.stop();
  }

  long leaks() {
    return leaks.get();
  }

  void returnedLate(Holder holder, long now) {
    log.returnedLate(subject, NOUN, holder, now);
  }

  private void run() {
    if (sweeping.compareAndSet(false, true)) {
      try {
        sweep(scheduler.nanoTime());
      } finally {
        sweeping.set(false);
        if (!inventory.slots().isEmpty()) {
          start(scheduler.nanoTime());
        }
      }
    }
  }

  private void sweep(long now) {
    List<Holder> overdue = new ArrayList<>();
    List<Holder> collected = new ArrayList<>();
    for (BufferSlot slot : inventory.slots()) {
      long word = slot.word();
      HolderSnapshot holder = BufferSlot.isLent(word) ? slot.holder(word, now) : null;
      if (holder == null) {
        if (BufferSlot.isIdle(word)
            && slot.unchangedFor(word, now) >= config.idleTimeout()
            && slot.tryLock(word)) {
          inventory.drop(slot, DestroyReason.IDLE);
        }
      } else if (slot.isAbandoned()) {
        // The borrower may still be using the buffer, so it is forgotten and never lent again.
        if (slot.tryLock(word)) {
          inventory.drop(slot, DestroyReason.RECLAIMED);
          if (!BufferSlot.isFlagged(word)) {
            collected.add(holder);
          }
        }
      } else if (!BufferSlot.isFlagged(word)
          && Nanos.of(holder.heldFor()) >= config.leakThreshold()
          && slot.flag(word, BufferSlot.REPORTED)) {
        inventory.stopRetaining(slot);
        overdue.add(holder);
      }
    }
    inventory.removeDroppedSlots();
    report(overdue, false, now);
    report(collected, true, now);
  }

  private void report(List<Holder> holders, boolean unreachable, long now) {
    String finding =
        unreachable
            ? "was garbage collected without being closed"
            : "has been held for over " + Nanos.format(config.leakThreshold());
    holders.stream()
        .collect(Collectors.groupingBy(HolderSnapshot::siteOf))
        .values()
        .forEach(site -> log.leaked(subject, NOUN, site, finding, ADVICE, now));
    for (Holder holder : holders) {
      if (holder.borrowStack().isEmpty()) {
        tracer.captureAll(now);
      }
      leaks.incrementAndGet();
      JfrEvents.leaked(config.name(), holder);
      listeners.leaked(holder, unreachable);
    }
  }
}
