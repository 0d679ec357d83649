package dev.cistern;

import dev.cistern.Call.Kind;
import dev.cistern.Holders.Sighting;
import dev.cistern.PoolUnavailableException.Reason;
import dev.cistern.internal.monitor.HolderSnapshot;
import dev.cistern.internal.util.Nanos;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Explains why a borrower went without. Looking at the pool costs time in its size and its queue,
 * so borrowers that time out together share one look, the {@link Scene}.
 */
final class Diagnosis<T> {
  private static final int MOST_SITES = 8;
  private static final int MOST_THREADS = 3;
  // A scene of a changing pool is reused for this many times what it cost, up to a tick.
  private static final int REUSE = 10;

  /** The pool at one moment. Times are nanoseconds. */
  record Scene(
      List<Holder> holders,
      String table,
      int waiting,
      int leaked,
      int busy,
      long medianBorrowedAt,
      boolean allHoldersWait,
      boolean someHoldSeveral) {}

  private record Look(Scene scene, long fingerprint, long at, long cost) {}

  /** What keeps the pool from growing, if anything. */
  private record Supply(
      @Nullable Throwable failure,
      int open,
      int stalled,
      int coming,
      boolean starved,
      int waiting) {}

  private final Engine<T> engine;
  private final ReentrantLock looking = new ReentrantLock();
  private @Nullable Look last; // Guarded by looking.

  Diagnosis(Engine<T> engine) {
    this.engine = engine;
  }

  Scene scene() {
    looking.lock();
    try {
      long now = engine.scheduler.nanoTime();
      long fingerprint = fingerprint();
      Look look = last;
      if (look == null
          || now - look.at >= Sweeper.TICK
          || (look.fingerprint != fingerprint && !isCrowded(look, now))) {
        Scene scene = look(now);
        long end = engine.scheduler.nanoTime();
        look = new Look(scene, fingerprint, end, end - now);
        last = look;
      }
      return look.scene;
    } finally {
      looking.unlock();
    }
  }

  PoolUnavailableException explain(Reason reason, long waited, @Nullable Scene seen) {
    Settings settings = engine.settings;
    if (reason == Reason.CLOSED) {
      return new PoolUnavailableException(
          reason, settings.subject() + " is closed.", List.of(), null);
    }
    Scene scene = seen == null ? scene() : seen;
    Supply supply = engine.lock.read(this::supply);
    String noun = settings.terms().noun();
    String what =
        switch (reason) {
          case QUEUE_FULL -> "has no " + noun + " free, and its queue is full";
          case CANNOT_OPEN ->
              supply.open == 0
                  ? "could not open a " + noun + " in " + Nanos.format(waited)
                  : "had only " + supply.open + " open after " + Nanos.format(waited);
          default -> "had no " + noun + " free after " + Nanos.format(waited);
        };
    Verdict verdict = verdict(scene, supply, waited);
    int waiting = Math.max(supply.waiting + (seen == null ? 0 : 1), scene.waiting);
    String message =
        "%s %s (%d of %d in use, %d waiting).%n%s%n%s%s"
            .formatted(
                settings.subject(),
                what,
                scene.holders.size(),
                settings.maxSize(),
                waiting,
                verdict.cause,
                scene.table,
                verdict.advice);
    return new PoolUnavailableException(reason, message, scene.holders, supply.failure);
  }

  private static boolean isCrowded(Look look, long now) {
    return look.scene.waiting > 1 && now - look.at < REUSE * look.cost;
  }

  private long fingerprint() {
    long fingerprint = 0;
    for (Slot<T> slot : engine.slots.all()) {
      long word = slot.word;
      fingerprint = 31 * fingerprint + (Slot.isHeld(word) ? slot.idOf(word) : 0);
    }
    return fingerprint;
  }

  private Supply supply() {
    long now = engine.scheduler.nanoTime();
    Calls<T> calls = engine.calls;
    int stalled = calls.slow(Kind.OPEN, now) + calls.slow(Kind.CHECK, now) + calls.abandoned();
    int coming = calls.count(call -> !call.abandoned);
    boolean starved = engine.share != null && engine.places() < engine.settings.maxSize();
    return new Supply(
        engine.opener.failure(),
        engine.slots.size(),
        stalled,
        coming,
        starved,
        engine.waiters.size());
  }

  private Scene look(long now) {
    Set<Thread> waiting = engine.lock.read(engine.waiters::threads);
    List<Sighting> sightings = engine.holders.all(now);
    List<Holder> holders = sightings.stream().<Holder>map(Sighting::holder).toList();
    if (sightings.stream().anyMatch(Diagnosis::deservedATrace)) {
      engine.captureAllTraces(now);
    }
    return new Scene(
        holders,
        table(holders),
        waiting.size(),
        (int) sightings.stream().filter(this::isLeak).count(),
        (int) sightings.stream().filter(Sighting::busy).count(),
        holders.isEmpty() ? now : now - Nanos.of(holders.get((holders.size() - 1) / 2).heldFor()),
        holders.size() >= engine.settings.maxSize()
            && sightings.stream().allMatch(sighting -> waiting.contains(sighting.thread())),
        sightings.stream().map(Sighting::thread).distinct().count() < sightings.size());
  }

  // Tracing a lease this long costs nothing to speak of, so it is worth turning on.
  private static boolean deservedATrace(Sighting sighting) {
    HolderSnapshot holder = sighting.holder();
    return holder.trace() == null && Nanos.of(holder.heldFor()) > Sweeper.TICK;
  }

  private boolean isLeak(Sighting sighting) {
    Thread thread = sighting.thread();
    return !sighting.busy()
        && !sighting.holder().isLongHoldExpected()
        && (sighting.leaked()
            || (thread != null && !thread.isAlive())
            || Nanos.of(sighting.holder().heldFor()) >= engine.settings.leakThreshold());
  }

  private record Verdict(String cause, String advice) {}

  private Verdict verdict(Scene scene, Supply supply, long waited) {
    Settings settings = engine.settings;
    String noun = settings.terms().noun();
    String raise = "raise " + settings.terms().sizeSetting();
    int held = scene.holders.size();
    // As of now, like the wait: the scene may be older.
    long medianHeld = engine.scheduler.nanoTime() - scene.medianBorrowedAt;
    boolean full = held >= settings.maxSize();
    boolean mostLeaked = scene.leaked > 0 && 2 * scene.leaked >= held;
    // A timeout would have broken a deadlock by now: these threads leaked, and came back for more.
    boolean deadlock = scene.allHoldersWait && !(mostLeaked && medianHeld / 2 > settings.maxWait());
    if (!engine.isLending()) {
      return new Verdict("It is suspended.", "Resume it.");
    } else if (!full && supply.failure != null) {
      return new Verdict(
          "Likely an unreachable server, or one that refuses: opening a %s fails with %s"
              .formatted(noun, supply.failure),
          "Check the server, its limit on clients, the network and the credentials. The pool keeps trying.");
    } else if (!full && supply.stalled > 0) {
      return new Verdict(
          "Likely an unreachable server: %d attempts to open, check or close a %s have had no answer."
              .formatted(supply.stalled, noun),
          "Check the server and the network. The pool keeps trying.");
    } else if (!full && supply.coming > 0 && 2 * held < settings.maxSize()) {
      return new Verdict(
          "A %s was still being opened, checked or replaced: the server is slow or unreachable, or the wait too short."
              .formatted(noun),
          "Wait longer, or keep some open and idle.");
    } else if (!full && supply.starved && scene.leaked == 0) {
      return new Verdict(
          "The budget that it shares with other pools is in use.",
          "Raise the budget, or look at the other pools' holders.");
    } else if (deadlock && scene.someHoldSeveral) {
      return new Verdict(
          "Likely a leak, or a deadlock: a thread that holds several is waiting for one more.",
          "%s Only if it needs them all at once, %s."
              .formatted(settings.terms().leakAdvice(), raise));
    } else if (deadlock) {
      return new Verdict(
          "Likely a deadlock: every holder is itself waiting for a second %s.".formatted(noun),
          "Pass on the %s in hand instead of borrowing another, or %s above the number of threads that nest."
              .formatted(noun, raise));
    } else if (mostLeaked) {
      return new Verdict(
          "Likely a leak: %d of them %s held long past %s use, or by code that has ended."
              .formatted(
                  scene.leaked,
                  scene.leaked == 1 ? "is" : "are",
                  scene.leaked == 1 ? "its" : "their"),
          settings.terms().leakAdvice());
    } else if (medianHeld < (waited > Nanos.MILLI ? waited : Nanos.SECOND)) {
      return new Verdict(
          "Likely too small a %s for the load: each %s is held only briefly."
              .formatted(settings.terms().kind().toLowerCase(Locale.ROOT), noun),
          "Shed load, or %s if the server has room.".formatted(raise));
    } else if (engine.knowsBusy && 2 * scene.busy < held) {
      return new Verdict(
          "Likely a leak, or other work done while holding: most sat unused through the whole wait.",
          settings.terms().leakAdvice() + " Borrow late and return early.");
    }
    return new Verdict(
        "Likely slow work: most were held through the whole wait.",
        "Speed that work up or give it a Deadline; failing that, %s.".formatted(raise));
  }

  private static String table(List<Holder> holders) {
    Map<String, List<Holder>> bySite =
        holders.stream()
            .collect(
                Collectors.groupingBy(
                    HolderSnapshot::siteOf, LinkedHashMap::new, Collectors.toList()));
    StringBuilder table = new StringBuilder();
    bySite.entrySet().stream()
        .sorted(Comparator.comparingInt(site -> -site.getValue().size()))
        .limit(MOST_SITES)
        .forEach(site -> table.append(row(site.getKey(), site.getValue())));
    if (bySite.size() > MOST_SITES) {
      table.append("     and %d more places%n".formatted(bySite.size() - MOST_SITES));
    }
    return table.toString();
  }

  private static String row(String site, List<Holder> holders) {
    String activities =
        holders.stream()
            .map(Holder::activity)
            .filter(activity -> !activity.isEmpty())
            .distinct()
            .limit(MOST_THREADS)
            .collect(Collectors.joining(" or "));
    List<String> threads = holders.stream().map(Holder::threadName).distinct().toList();
    return "%4d x %s    held %s%s%s, by %s%s%n"
        .formatted(
            holders.size(),
            site,
            holders.size() > 1 ? "up to " : "",
            Nanos.format(Nanos.of(holders.get(0).heldFor())),
            activities.isEmpty() ? "" : ", " + activities,
            String.join(", ", threads.subList(0, Math.min(MOST_THREADS, threads.size()))),
            threads.size() > MOST_THREADS ? ", ..." : "");
  }
}
