package dev.cistern.internal.lifecycle;

import dev.cistern.internal.state.PoolState;
import dev.cistern.internal.util.Nanos;

/**
 * Logs one line when a pool loses its resources and one when it opens one again, however many
 * validations and creates fail in between. Guarded by the pool's lock.
 */
public final class OutageLog {
  /** A pool that needs no new resource never learns that its outage is over. */
  private static final long LOG_AGAIN_AFTER = 10 * Nanos.SECOND;

  private final PoolState<?> state;
  private boolean on;
  private long since;

  public OutageLog(PoolState<?> state) {
    this.state = state;
  }

  /** Takes what happened, with a {@code %s} for the resource's noun, and why. */
  void begin(String what, String why) {
    long now = state.now();
    if (!state.isClosed() && (!on || now - since >= LOG_AGAIN_AFTER)) {
      on = true;
      since = now;
      String happened = state.config().say(what);
      state.runLater(() -> PoolState.LOG.warn("{}: {}", happened, why));
    }
  }

  public void foundDead(String why) {
    String what = "found a dead %s, and checks the others";
    if (state.config().terms().deadResourcesAreRoutine()) {
      state.lock.afterwards(() -> PoolState.LOG.debug("{}: {}", state.config().say(what), why));
    } else {
      begin(what, why);
    }
  }

  void end(String what, long now) {
    if (on) {
      on = false;
      String happened = state.config().say(what);
      String lasted = Nanos.format(now - since);
      state.lock.afterwards(() -> PoolState.LOG.info("{}, after {}", happened, lasted));
    }
  }
}
