package dev.cistern.internal.diagnose;

import dev.cistern.Holder;
import dev.cistern.Registration;
import dev.cistern.internal.monitor.HolderSnapshot;
import dev.cistern.internal.state.PoolState;
import dev.cistern.internal.util.LikelyCause;
import dev.cistern.internal.util.Nanos;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * Logs the borrowers who went without: for each likely cause one entry after a second, and then at
 * most one a minute, each with a count. Unlike their exceptions, it has the holders' traces and
 * SQL.
 */
public final class TimeoutLog {
  private static final long FIRST_AFTER = Nanos.SECOND;
  private static final long QUIET = 60 * Nanos.SECOND;
  private static final int MOST_HOLDERS = 8;

  /** The borrowers of one cause since its last entry, and what the first of them met. */
  private static final class Group {
    int count;
    long since;
    String message = "";
    List<Holder> holders = List.of();
    Registration timer = () -> false;
  }

  private final PoolState<?> state;
  private final HolderScanner<?> scanner;
  private final Map<LikelyCause, Group> groups =
      new EnumMap<>(LikelyCause.class); // Guarded by this.

  public TimeoutLog(PoolState<?> state, HolderScanner<?> scanner) {
    this.state = state;
    this.scanner = scanner;
  }

  void record(LikelyCause cause, String message, List<Holder> holders) {
    Group group;
    synchronized (this) {
      if (state.isClosed()) {
        return;
      }
      group = groups.computeIfAbsent(cause, unused -> logAfter(FIRST_AFTER, cause));
      if (group.count++ > 0) {
        return;
      }
      group.since = state.now();
      group.message = message;
      group.holders = holders;
    }
    if (holders.stream().anyMatch(holder -> holder.backendId().isPresent())) {
      state.runOnWorker(() -> addBlockers(group), dropped -> {});
    }
  }

  /** Logs what is left, once the pool has closed. */
  public void flush() {
    Arrays.stream(LikelyCause.values()).forEach(this::log);
  }

  private Group logAfter(long delay, LikelyCause cause) {
    Group group = new Group();
    Runnable entry = state.withClassLoader(() -> log(cause));
    group.timer = state.scheduler.schedule(delay, () -> state.scheduler.execute(entry));
    return group;
  }

  private void addBlockers(Group group) {
    scanner.findBlockers(MOST_HOLDERS);
    List<Holder> holders = scanner.holders();
    if (holders.stream().anyMatch(holder -> holder.blockedBy().isPresent())) {
      synchronized (this) {
        group.holders = holders;
      }
    }
  }

  private void log(LikelyCause cause) {
    String entry;
    synchronized (this) {
      Group group = groups.remove(cause);
      if (group == null) {
        return;
      }
      group.timer.cancel();
      if (group.count == 0) {
        return;
      } else if (!state.isClosed()) {
        groups.put(cause, logAfter(QUIET, cause));
      }
      entry = word(group);
    }
    PoolState.LOG.warn(entry);
  }

  private String word(Group group) {
    String details =
        group.holders.stream()
            .filter(holder -> holder.backendId().or(holder::traceId).or(holder::sql).isPresent())
            .limit(MOST_HOLDERS)
            .map(holder -> "%n   %s".formatted(HolderSnapshot.forLog(holder)))
            .collect(Collectors.joining());
    return "%s%n%d %s went without in the last %s.%s"
        .formatted(
            group.message,
            group.count,
            group.count == 1 ? "borrower" : "borrowers",
            Nanos.format(state.now() - group.since),
            details.isEmpty() ? "" : " The longest holders:" + details);
  }
}
