package dev.cistern.internal.access;

import dev.cistern.Budget;
import dev.cistern.Holder;
import dev.cistern.Lease;
import dev.cistern.Lifecycle;
import dev.cistern.Monitored;
import dev.cistern.Pool;
import dev.cistern.PoolUnavailableException;
import dev.cistern.Pools;
import dev.cistern.Registration;
import dev.cistern.internal.diagnose.TimeoutExplainer;
import dev.cistern.internal.engine.PoolEngine;
import dev.cistern.internal.engine.SlotLease;
import dev.cistern.internal.monitor.PoolGroup;
import dev.cistern.internal.state.PoolConfig.Terms;
import dev.cistern.internal.util.Hidden;
import dev.cistern.internal.util.LikelyCause;
import dev.cistern.internal.util.Scheduler;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Builds and lists the pools behind a data source or an HTTP client. */
public final class PoolAccess {
  private static final Hidden LAYER =
      Hidden.method(Pool.Builder.class, "layer", PoolGroup.class, Terms.class);

  private static final Hidden REGISTER = Hidden.method(Pools.class, "register", Monitored.class);
  private static final Hidden ENGINE = Hidden.method(Pool.class, "engine");
  private static final Hidden EXPECT_DEAD =
      Hidden.method(Pool.Builder.class, "expectDeadResources");
  private static final Hidden BUDGET =
      Hidden.method(Budget.class, "withReserve", int.class, int.class);

  private PoolAccess() {}

  /** Returns an empty group, whose pools run on this scheduler. */
  public static PoolGroup newGroup(Scheduler scheduler) {
    return new PoolGroup(scheduler);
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
    return LAYER.call(
        Pool.builder(lifecycle), group, new Terms("Pool", noun, sizeSetting, leakAdvice));
  }

  /** Lists it in {@link Pools} until the registration is cancelled. */
  public static Registration register(Monitored monitored) {
    return REGISTER.call(monitored);
  }

  /** Returns the diagnosis of the failed borrow that is this throwable or one of its causes. */
  public static LikelyCause likelyCause(Throwable failure) {
    return Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
        .limit(32) // A chain of causes can be a cycle.
        .filter(PoolUnavailableException.class::isInstance)
        .findFirst()
        .map(PoolUnavailableException.class::cast)
        .map(TimeoutExplainer::causeOf)
        .orElse(LikelyCause.UNKNOWN);
  }

  /** Returns who has a pool's lease, or null if it has ended. */
  public static @Nullable Holder holderOf(Lease<?> lease) {
    return ((SlotLease<?>) lease).holder();
  }

  /**
   * Ends a pool's lease now, like {@code close} but without {@code Lifecycle.reset}, and runs the
   * task on a worker before the resource is lent again. The task runs inside a deadline of {@code
   * validationTimeout}. If it returns false, throws or overruns, this resource alone is destroyed.
   * It does not run if the lease had ended.
   */
  public static void recycle(Lease<?> lease, Callable<Boolean> task) {
    ((SlotLease<?>) lease).recycle(task);
  }

  /** Shows the server as unreachable until {@link #reachable}, or until a create succeeds. */
  public static void unreachable(Pool<?> pool, Throwable cause) {
    ENGINE.<PoolEngine<?>>call(pool).setUnreachable(cause);
  }

  public static void reachable(Pool<?> pool) {
    ENGINE.<PoolEngine<?>>call(pool).setUnreachable(null);
  }

  /** Logs a dead resource at debug level, for servers that close idle connections all day. */
  public static <T> Pool.Builder<T> expectDeadResources(Pool.Builder<T> builder) {
    return EXPECT_DEAD.call(builder);
  }

  /** Returns a budget whose last {@code reserve} permits go only to pools that hold few. */
  public static Budget budget(int maxSize, int reserve) {
    return BUDGET.call(maxSize, reserve);
  }
}
