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

  /** The borrowers of one cause since its last entry, and what the best informed of them met. */
  private static final class Group {
    int count;
    long since;
    String message = "";
    List<Holder> holders = List.of();
    Registration timer = () -> false;
  }

  private final PoolState<?> state;
  private final BlockerWatch blockers;
  private final Map<LikelyCause, Group> groups =
      new EnumMap<>(LikelyCause.class); // Guarded by this.

  public TimeoutLog(PoolState<?> state, BlockerWatch blockers) {
    this.state = state;
    this.blockers = blockers;
  }

  synchronized void record(LikelyCause cause, String message, List<Holder> holders) {
    if (state.isClosed()) {
      return;
    }
    // Which of these a crowd of busy holders looks like changes from moment to moment.
    LikelyCause key =
        cause == LikelyCause.BLOCKED || cause == LikelyCause.TOO_SMALL
            ? LikelyCause.SLOW_WORK
            : cause;
    Group group = groups.computeIfAbsent(key, unused -> logAfter(FIRST_AFTER, key));
    group.since = group.count == 0 ? state.now() : group.since;
    if (group.count++ == 0 || cause == LikelyCause.BLOCKED) {
      group.message = message;
      group.holders = holders;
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
    List<Holder> blocked = blockers.blocked(state.now());
    String details =
        (blocked.isEmpty() ? group.holders : blocked)
            .stream()
                .filter(
                    holder -> holder.backendId().or(holder::traceId).or(holder::sql).isPresent())
                .limit(MOST_HOLDERS)
                .map(holder -> "%n   %s".formatted(HolderSnapshot.forLog(holder)))
                .collect(Collectors.joining());
    return "%s%n%d %s went without in the last %s.%s"
        .formatted(
            group.message,
            group.count,
            group.count == 1 ? "borrower" : "borrowers",
            Nanos.format(state.now() - group.since),
            details.isEmpty()
                ? ""
                : (blocked.isEmpty() ? " The longest holders:" : " Waiting for a lock:") + details);
  }
}
