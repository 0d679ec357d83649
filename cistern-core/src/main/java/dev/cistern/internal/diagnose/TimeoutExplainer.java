package dev.cistern.internal.diagnose;

import dev.cistern.Deadline;
import dev.cistern.Holder;
import dev.cistern.Operation;
import dev.cistern.PoolUnavailableException;
import dev.cistern.PoolUnavailableException.Reason;
import dev.cistern.internal.diagnose.HolderScanner.Sighting;
import dev.cistern.internal.lifecycle.Capacity;
import dev.cistern.internal.lifecycle.Creator;
import dev.cistern.internal.lifecycle.LifecycleTask.Mark;
import dev.cistern.internal.lifecycle.LifecycleTasks;
import dev.cistern.internal.monitor.HolderSnapshot;
import dev.cistern.internal.state.PoolConfig;
import dev.cistern.internal.state.PoolState;
import dev.cistern.internal.state.Slot;
import dev.cistern.internal.util.Hidden;
import dev.cistern.internal.util.LikelyCause;
import dev.cistern.internal.util.Nanos;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Explains why a borrower got no resource. Looking at the pool costs time in its size and its
 * queue, so borrowers that time out together share one look, the {@link Scene}.
 */
public final class TimeoutExplainer<T> {
  private static final Hidden LIKELY_CAUSE =
      Hidden.method(PoolUnavailableException.class, "likelyCause");
  private static final Hidden DIAGNOSED =
      Hidden.method(PoolUnavailableException.class, "diagnosed", LikelyCause.class);
  private static final int MOST_SITES = 8;
  private static final int MOST_VALUES = 3;
  private static final long NOTICEABLE = 25 * Nanos.MILLI;
  // A scene of a changing pool is reused for this many times what it cost, up to a tick.
  private static final int REUSE = 10;

  /** The pool at one moment. Times are nanoseconds. */
  public record Scene(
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
      boolean unreachable,
      int open,
      int stalled,
      int inProgress,
      boolean budgetInUse,
      int waiting) {}

  private final PoolState<T> state;
  private final LifecycleTasks tasks;
  private final Capacity capacity;
  private final Creator<T> creator;
  private final HolderScanner<T> scanner;
  private final BlockerWatch blockers;
  private final TimeoutLog log;
  private final boolean knowsBusy;
  private final ReentrantLock looking = new ReentrantLock();
  private @Nullable Look last; // Guarded by looking.

  public TimeoutExplainer(
      PoolState<T> state,
      LifecycleTasks tasks,
      Capacity capacity,
      Creator<T> creator,
      HolderScanner<T> scanner,
      BlockerWatch blockers,
      TimeoutLog log,
      boolean knowsBusy) {
    this.state = state;
    this.tasks = tasks;
    this.capacity = capacity;
    this.creator = creator;
    this.scanner = scanner;
    this.blockers = blockers;
    this.log = log;
    this.knowsBusy = knowsBusy;
  }

  public static LikelyCause causeOf(PoolUnavailableException failure) {
    return LIKELY_CAUSE.call(failure);
  }

  public Scene scene() {
    looking.lock();
    try {
      long now = state.now();
      long fingerprint = fingerprint();
      Look look = last;
      if (look == null
          || now - look.at >= PoolState.TICK
          || (look.fingerprint != fingerprint && !isCrowded(look, now))) {
        Scene scene = look(now);
        long end = state.now();
        look = new Look(scene, fingerprint, end, end - now);
        last = look;
      }
      return look.scene;
    } finally {
      looking.unlock();
    }
  }

  /** Takes how long the borrower waited, and what it had left of its deadline. */
  public PoolUnavailableException explain(
      Reason reason, long waited, long left, @Nullable Scene seen) {
    PoolConfig config = state.config();
    if (reason == Reason.CLOSED) {
      return new PoolUnavailableException(reason, config.subject() + " is closed.");
    }
    Scene scene = seen == null ? scene() : seen;
    Supply supply = state.lock.read(this::supply);
    String noun = config.noun();
    String what =
        switch (reason) {
          case QUEUE_FULL -> "has no " + noun + " free, and its queue is full";
          case OVERLOADED ->
              "is overloaded: %s is too little to wait for a %s and use it, when each is held for about %s"
                  .formatted(Nanos.format(left), noun, Nanos.format(state.admission.meanHold()));
          case CANNOT_OPEN ->
              supply.open == 0
                  ? "could not open a " + noun + " in " + Nanos.format(waited)
                  : "had only " + supply.open + " open after " + Nanos.format(waited);
          default -> "had no " + noun + " free after " + Nanos.format(waited);
        };
    Verdict verdict = verdict(scene, supply, reason == Reason.OVERLOADED ? waited + left : waited);
    int waiting = Math.max(supply.waiting + (seen == null ? 0 : 1), scene.waiting);
    String message =
        "%s %s (%d of %d in use, %d waiting).%n%s%n%s%s"
            .formatted(
                config.subject(),
                what,
                scene.holders.size(),
                config.maxSize(),
                waiting,
                verdict.cause,
                scene.table,
                verdict.advice);
    if (supply.failure == null) { // An outage has its own entry.
      blockers.askSoon(scene.holders, state.now());
      log.record(verdict.kind, message, scene.holders);
    }
    return DIAGNOSED.call(
        new PoolUnavailableException(reason, message, scene.holders, supply.failure), verdict.kind);
  }

  private static boolean isCrowded(Look look, long now) {
    return look.scene.waiting > 1 && now - look.at < REUSE * look.cost;
  }

  private long fingerprint() {
    long fingerprint = 0;
    for (Slot<T> slot : state.slots.all()) {
      long word = slot.word();
      fingerprint = 31 * fingerprint + (Slot.isHeld(word) ? slot.idOf(word) : 0);
    }
    return fingerprint;
  }

  private Supply supply() {
    long now = state.now();
    int stalled = tasks.stalled(now) + tasks.abandoned();
    int inProgress = tasks.count(task -> !task.is(Mark.ABANDONED));
    boolean budgetInUse = capacity.hasBudget() && capacity.places() < state.config().maxSize();
    return new Supply(
        creator.failure(),
        creator.isUnreachable(),
        state.slots.size(),
        stalled,
        inProgress,
        budgetInUse,
        state.queue.size());
  }

  private Scene look(long now) {
    Set<Thread> waiting = state.lock.read(state.queue::threads);
    List<Sighting> sightings = scanner.all(now);
    List<Holder> holders = sightings.stream().<Holder>map(Sighting::holder).toList();
    if (sightings.stream().anyMatch(TimeoutExplainer::deservedATrace)) {
      state.captureAllTraces(now);
    }
    return new Scene(
        holders,
        table(holders),
        Math.max(waiting.size(), state.queue.size()),
        (int) sightings.stream().filter(Sighting::leaked).count(),
        (int) sightings.stream().filter(Sighting::busy).count(),
        holders.isEmpty() ? now : now - Nanos.of(holders.get((holders.size() - 1) / 2).heldFor()),
        holders.size() >= state.config().maxSize()
            && sightings.stream().allMatch(sighting -> waiting.contains(sighting.thread())),
        sightings.stream().map(Sighting::thread).distinct().count() < sightings.size());
  }

  // Tracing a lease this long costs nothing to speak of, so it is worth turning on.
  private static boolean deservedATrace(Sighting sighting) {
    HolderSnapshot holder = sighting.holder();
    return holder.trace() == null && Nanos.of(holder.heldFor()) > PoolState.TICK;
  }

  private record Verdict(LikelyCause kind, String cause, String advice) {}

  private Verdict verdict(Scene scene, Supply supply, long waited) {
    PoolConfig config = state.config();
    String noun = config.noun();
    String raise = "raise " + config.terms().sizeSetting();
    int held = scene.holders.size();
    // As of now, like the wait: the scene may be older.
    long medianHeld = state.now() - scene.medianBorrowedAt;
    String blockedBy =
        some("", " or ", blockers.blocked(state.now()), holder -> holder.blockedBy().orElse(""));
    // Under deadlines no hold outlasts a wait, so work that takes much of one is slow.
    long patience = waited > Nanos.MILLI ? waited : Nanos.SECOND;
    boolean slow =
        knowsBusy
            && Deadline.current().isPresent()
            && 2 * scene.busy > held
            && Nanos.of(scene.holders.get(0).heldFor()) > Math.max(4 * NOTICEABLE, patience / 4);
    boolean brief = !slow && medianHeld < patience;
    boolean full = held >= config.maxSize();
    boolean mostLeaked = scene.leaked > 0 && 2 * scene.leaked >= held;
    // A timeout would have broken a deadlock by now: these threads leaked, and came back for more.
    boolean deadlock =
        scene.allHoldersWait
            && !(mostLeaked && medianHeld / 2 > Math.min(config.maxWait(), waited));
    if (!state.isLending()) {
      return new Verdict(LikelyCause.SUSPENDED, "It is suspended.", "Resume it.");
    } else if (supply.unreachable) {
      return new Verdict(
          LikelyCause.UNREACHABLE,
          "Likely an unreachable server: " + supply.failure,
          "Check the server and the network.");
    } else if (!full && supply.failure != null) {
      return new Verdict(
          LikelyCause.UNREACHABLE,
          "Likely an unreachable server, or one that refuses: opening a %s fails with %s"
              .formatted(noun, supply.failure),
          "Check the server, its limit on clients, the network and the credentials. The pool keeps trying.");
    } else if (!full && supply.stalled > 0) {
      return new Verdict(
          LikelyCause.UNREACHABLE,
          "Likely an unreachable server: %d attempts to open, check or close a %s have had no answer."
              .formatted(supply.stalled, noun),
          "Check the server and the network. The pool keeps trying.");
    } else if (!full && supply.inProgress > 0 && 2 * held < config.maxSize()) {
      return new Verdict(
          LikelyCause.STILL_OPENING,
          "A %s was still being opened, checked or replaced: the server is slow or unreachable, or the wait too short."
              .formatted(noun),
          "Wait longer, or keep some open and idle.");
    } else if (!full && supply.budgetInUse && scene.leaked == 0) {
      return new Verdict(
          LikelyCause.BUDGET_IN_USE,
          "The budget that it shares with other pools is in use.",
          "Raise the budget, or look at the other pools' holders.");
    } else if (deadlock && scene.someHoldSeveral) {
      return new Verdict(
          LikelyCause.DEADLOCK,
          "Likely a leak, or a deadlock: a thread that holds several is waiting for one more.",
          "%s Only if it needs them all at once, %s."
              .formatted(config.terms().leakAdvice(), raise));
    } else if (deadlock) {
      return new Verdict(
          LikelyCause.DEADLOCK,
          "Likely a deadlock: every holder is itself waiting for a second %s.".formatted(noun),
          "Pass on the %s in hand instead of borrowing another, or %s above the number of threads that nest."
              .formatted(noun, raise));
    } else if (mostLeaked) {
      return new Verdict(
          LikelyCause.LEAK,
          "Likely a leak: %d of them %s held long past %s use, or by code that has ended."
              .formatted(
                  scene.leaked,
                  scene.leaked == 1 ? "is" : "are",
                  scene.leaked == 1 ? "its" : "their"),
          config.terms().leakAdvice());
    } else if (!blockedBy.isEmpty() && scene.busy > 0) {
      return new Verdict(
          LikelyCause.BLOCKED,
          "Likely a lock: the longest holders are blocked by backend %s.".formatted(blockedBy),
          "End that backend's transaction, and find why it stays open.");
    } else if (brief
        && knowsBusy
        && held >= 4
        && 4 * scene.busy <= held
        && medianHeld >= NOTICEABLE) {
      return new Verdict(
          LikelyCause.HELD_UNUSED,
          "Likely other work done while holding, such as a remote call: %d of %d are not in use."
              .formatted(held - scene.busy, held),
          "Borrow late and return early.");
    } else if (brief) {
      return new Verdict(
          LikelyCause.TOO_SMALL,
          "Likely too small a %s for the load: each %s is held only briefly."
              .formatted(config.terms().kind().toLowerCase(Locale.ROOT), noun),
          "Shed load, or %s if the server has room.".formatted(raise));
    } else if (knowsBusy && 2 * scene.busy < held) {
      return new Verdict(
          LikelyCause.HELD_UNUSED,
          "Likely a leak, or other work done while holding: most sat unused through the whole wait.",
          config.terms().leakAdvice() + " Borrow late and return early.");
    }
    return new Verdict(
        LikelyCause.SLOW_WORK,
        "Likely slow work: most were held through %s wait."
            .formatted(slow ? "much of the" : "the whole"),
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
    return "%4d x %s    held %s%s%s%s%s%s%n"
        .formatted(
            holders.size(),
            site,
            holders.size() > 1 ? "up to " : "",
            Nanos.format(Nanos.of(holders.get(0).heldFor())),
            some(", ", " or ", holders, Holder::activity),
            some(", blocked by backend ", " or ", holders, holder -> holder.blockedBy().orElse("")),
            some(
                ", for ",
                " or ",
                holders,
                holder -> holder.operation().map(Operation::name).orElse("")),
            some(", by ", ", ", holders, Holder::threadName));
  }

  /** Words the first few distinct values, if the holders have any. */
  private static String some(
      String label, String separator, List<Holder> holders, Function<Holder, String> value) {
    List<String> values =
        holders.stream()
            .map(value)
            .filter(text -> !text.isEmpty())
            .distinct()
            .limit(MOST_VALUES + 1)
            .toList();
    String shown = String.join(separator, values.subList(0, Math.min(MOST_VALUES, values.size())));
    return values.isEmpty()
        ? ""
        : label + shown + (values.size() > MOST_VALUES ? separator + "..." : "");
  }
}
