package dev.cistern.internal.diagnose;

import dev.cistern.Holder;
import dev.cistern.internal.state.PoolState;
import dev.cistern.internal.util.Nanos;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * While borrowers go without, has the longest holders ask their server whether a lock blocks them.
 * It asks on a worker and seldom, and remembers the answer, since under deadlines the holders
 * change faster than that.
 */
public final class BlockerWatch {
  private static final long ASK_EVERY = 2 * Nanos.SECOND;
  private static final long REMEMBERED = 5 * Nanos.SECOND;
  private static final long WORTH_ASKING = 200 * Nanos.MILLI;
  private static final int MOST_ASKED = 3;

  private record Finding(List<Holder> blocked, long at) {}

  private final PoolState<?> state;
  private final HolderScanner<?> scanner;
  private final AtomicLong askedAt;
  private volatile @Nullable Finding finding;

  public BlockerWatch(PoolState<?> state, HolderScanner<?> scanner) {
    this.state = state;
    this.scanner = scanner;
    this.askedAt = new AtomicLong(state.now() - ASK_EVERY);
  }

  /** Takes the holders that a borrower met, the longest-held first. */
  void askSoon(List<Holder> holders, long now) {
    long last = askedAt.get();
    if (!holders.isEmpty()
        && holders.get(0).backendId().isPresent()
        && Nanos.of(holders.get(0).heldFor()) >= WORTH_ASKING
        && now - last >= ASK_EVERY
        && askedAt.compareAndSet(last, now)) {
      state.runOnWorker(this::ask, dropped -> {});
    }
  }

  /** Returns the holders that were lately found blocked, if most of those asked were. */
  List<Holder> blocked(long now) {
    Finding last = finding;
    return last == null || now - last.at >= REMEMBERED ? List.of() : last.blocked;
  }

  private void ask() {
    List<Holder> asked = scanner.findBlockers(MOST_ASKED);
    List<Holder> blocked = asked.stream().filter(holder -> holder.blockedBy().isPresent()).toList();
    if (!asked.isEmpty()) {
      finding = 2 * blocked.size() >= asked.size() ? new Finding(blocked, state.now()) : null;
    }
  }
}
