package dev.cistern.internal.access;

import dev.cistern.Lifecycle;
import dev.cistern.Monitored;
import dev.cistern.Pool;
import dev.cistern.PoolGroup;
import dev.cistern.Pools;
import dev.cistern.Registration;
import dev.cistern.internal.util.Hidden;
import dev.cistern.internal.util.Scheduler;

/** Builds and lists the pools behind a data source or an HTTP client. */
public final class PoolAccess {
  private static final Hidden LAYER =
      Hidden.method(
          Pool.Builder.class, "layer", PoolGroup.class, String.class, String.class, String.class);
  private static final Hidden NEW_GROUP = Hidden.method(PoolGroup.class, "on", Scheduler.class);
  private static final Hidden REGISTER = Hidden.method(Pools.class, "register", Monitored.class);

  private PoolAccess() {}

  /** Returns an empty group, whose pools run on this scheduler. */
  public static PoolGroup newGroup(Scheduler scheduler) {
    return NEW_GROUP.call(scheduler);
  }

  /**
   * Returns the builder of a pool that reports through a group, in its layer's words.
   *
   * @param noun what a resource is called after "a", such as "connection"
   * @param sizeSetting what the layer's users call {@code maxSize}
   * @param leakAdvice a sentence that tells them how to mend a leak
   */
  public static <T> Pool.Builder<T> builder(
      Lifecycle<T> lifecycle, PoolGroup group, String noun, String sizeSetting, String leakAdvice) {
    return LAYER.call(Pool.builder(lifecycle), group, noun, sizeSetting, leakAdvice);
  }

  /** Lists it in {@link Pools} until the registration is cancelled. */
  public static Registration register(Monitored monitored) {
    return REGISTER.call(monitored);
  }
}
