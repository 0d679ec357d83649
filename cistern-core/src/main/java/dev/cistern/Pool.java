package dev.cistern;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.errorprone.annotations.MustBeClosed;
import dev.cistern.internal.budget.BudgetLedger;
import dev.cistern.internal.engine.Acquirer;
import dev.cistern.internal.engine.PoolEngine;
import dev.cistern.internal.monitor.PoolGroup;
import dev.cistern.internal.state.PoolConfig;
import dev.cistern.internal.state.PoolConfig.Terms;
import dev.cistern.internal.state.PoolState;
import dev.cistern.internal.util.Scheduler;
import dev.cistern.internal.util.SettingChecks;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Lends costly objects to one borrower at a time.
 *
 * <pre>{@code
 * Pool<Parser> pool = Pool.builder(Parser::new).name("parsers").maxSize(8).build();
 * Tree tree = pool.use(parser -> parser.parse(text));
 * }</pre>
 *
 * <p>A pool is thread-safe. Creating, validating or returning a resource <i>happens-before</i> the
 * next borrow of it returns. A borrower never runs {@code create}, {@code validate} or {@code
 * destroy}, so none of them can keep it past its wait, which also ends at the current {@link
 * Deadline}. One who cannot both wait and work within that deadline is refused without waiting.
 *
 * @param <T> the resource
 */
public final class Pool<T> implements Monitored, AutoCloseable {
  private final Acquirer<T> acquirer;
  private final PoolState<T> state;
  private final PoolGroup group;
  private final PoolEngine<T> engine;
  private final ReentrantLock configuring = new ReentrantLock();
  private Builder<T> configuration; // Guarded by configuring.
  // What ends with the pool: its listing, and its listeners, whose group may live on.
  private final Set<Registration> registrations = ConcurrentHashMap.newKeySet(2);

  private Pool(PoolEngine<T> engine, PoolGroup group, Builder<T> configuration) {
    this.engine = engine;
    this.acquirer = engine.acquirer;
    this.state = engine.state;
    this.group = group;
    this.configuration = configuration;
  }

  /** Returns a builder of a pool of what the lifecycle creates. */
  public static <T> Builder<T> builder(Lifecycle<T> lifecycle) {
    return new Builder<>(Objects.requireNonNull(lifecycle, "lifecycle"));
  }

  /**
   * Borrows a resource, applies the work to it and returns it, however the work ends.
   *
   * @throws PoolUnavailableException if no resource can be had
   * @throws DeadlineExceededException if the current deadline ends the wait
   */
  @CanIgnoreReturnValue
  public <R extends @Nullable Object, E extends Exception> R use(Use<T, R, E> work)
      throws E, InterruptedException {
    try (Lease<T> lease = borrow()) {
      return work.apply(lease.get());
    }
  }

  /**
   * Borrows a resource, waiting up to the pool's {@code maxWait}.
   *
   * @throws PoolUnavailableException if no resource can be had
   * @throws DeadlineExceededException if the current deadline ends the wait
   * @throws InterruptedException if the thread is interrupted on entry or while waiting
   */
  @MustBeClosed
  public Lease<T> borrow() throws InterruptedException {
    return Objects.requireNonNull(lend(Acquirer.DEFAULT_WAIT, /* explain= */ true));
  }

  /** Like {@link #borrow()}, with a wait of its own. */
  @MustBeClosed
  public Lease<T> borrow(Duration maxWait) throws InterruptedException {
    return Objects.requireNonNull(lend(SettingChecks.waitOf(maxWait), /* explain= */ true));
  }

  /**
   * Borrows a resource if one is ready now. On a miss it starts to open or validate one, for the
   * next try. A miss is not counted as a timeout.
   *
   * @throws PoolUnavailableException if the pool is closed
   */
  public Optional<Lease<T>> tryBorrow() {
    try {
      return Optional.ofNullable(acquirer.lend(0, /* explain= */ false));
    } catch (InterruptedException e) {
      throw new AssertionError("A borrow that does not wait was interrupted", e);
    }
  }

  /**
   * Like {@link #borrow(Duration)}, but returns empty if the wait or the current deadline runs out
   * or the borrower is refused.
   *
   * @throws PoolUnavailableException if the pool is closed
   */
  public Optional<Lease<T>> tryBorrow(Duration maxWait) throws InterruptedException {
    return Optional.ofNullable(lend(SettingChecks.waitOf(maxWait), /* explain= */ false));
  }

  /**
   * Borrows without blocking. The future waits in the same queue as blocking borrowers, up to the
   * pool's {@code maxWait} and this thread's current deadline, and fails as {@link #borrow()}
   * throws. Whoever takes the lease from it must close that.
   *
   * <p>If a resource is ready, the future is complete on return. Otherwise a background thread
   * completes it, outside the deadline. Cancelling or completing <i>this</i> future, not one
   * derived from it, leaves the queue; a resource granted at that moment goes back.
   */
  public CompletableFuture<Lease<T>> borrowAsync() {
    return engine.async.borrow(Acquirer.DEFAULT_WAIT);
  }

  /** Like {@link #borrowAsync()}, with a wait of its own. */
  public CompletableFuture<Lease<T>> borrowAsync(Duration maxWait) {
    return engine.async.borrow(SettingChecks.waitOf(maxWait));
  }

  /**
   * Does brief upkeep with one open resource, on this thread: an idle one, or else the next one
   * returned, ahead of all waiters. This is no borrow. It opens, validates and resets nothing, does
   * not count as use, and shows in no statistics. If the work throws, the resource is destroyed and
   * the others become suspect.
   *
   * @return the work's result; empty if that is null, or if no resource came in time
   */
  public <R extends @Nullable Object, E extends Exception> Optional<R> inspect(
      Duration maxWait, Use<T, R, E> work) throws E, InterruptedException {
    return engine.inspections.inspect(SettingChecks.waitOf(maxWait), work);
  }

  /**
   * Waits until {@code minIdle} resources are open, and at least one. Use it to fail at start-up
   * rather than on the first request.
   *
   * @throws PoolUnavailableException if they are not open in time, with the last failure as cause
   * @throws DeadlineExceededException if the current deadline ends the wait
   */
  public void awaitReady(Duration maxWait) throws InterruptedException {
    engine.blocking.awaitReady(SettingChecks.waitOf(maxWait));
  }

  /**
   * Changes {@code maxSize}. On shrinking, idle resources go now and lent ones as they return; a
   * larger {@code minIdle} counts as the new size.
   */
  public void resize(int maxSize) {
    reconfigure(builder -> builder.maxSize(maxSize));
  }

  /**
   * Changes settings while the pool runs: all of the changes or, if one is bad, none.
   *
   * @throws IllegalArgumentException for a bad value, or an attempt to set the name, budget,
   *     executor or a listener
   */
  public void reconfigure(Consumer<Builder<T>> changes) {
    configuring.lock();
    try {
      Builder<T> changed = configuration.copySettings();
      changes.accept(changed);
      PoolConfig config = changed.checkChangesFrom(configuration);
      state.change(() -> state.configure(config));
      configuration = changed.copySettings();
    } finally {
      configuring.unlock();
    }
  }

  /** Has every present resource validated before it is lent again, as after one was found dead. */
  public void suspectAll() {
    engine.suspectAll(null);
  }

  /**
   * Like {@link #suspectAll()}, for a borrower who has found its resource dead. The cause is
   * logged, unless the pool has already logged this outage.
   */
  public void suspectAll(String cause) {
    engine.suspectAll(Objects.requireNonNull(cause, "cause"));
  }

  /** Replaces every present resource: idle ones now, lent ones when they return. */
  public void retireAll() {
    state.change(() -> state.slots.retireAll(DestroyReason.RETIRED));
  }

  /** Stops lending and opening until {@link #resume}. Borrowers wait, within their usual limits. */
  public void suspend() {
    state.change(() -> state.setSuspended(true));
  }

  /** Undoes {@link #suspend}. */
  public void resume() {
    state.change(() -> state.setSuspended(false));
  }

  @Override
  public String name() {
    return state.config().name();
  }

  @Override
  public PoolStats stats() {
    return group.stats();
  }

  @Override
  public List<Holder> holders() {
    return engine.holders();
  }

  @Override
  public Registration addListener(PoolListener listener) {
    Registration registration = group.addListener(listener);
    Set<Registration> open = registrations; // The result must not keep this pool reachable.
    open.add(registration);
    return () -> open.remove(registration) && registration.cancel();
  }

  /** Closes with no grace: lent resources are aborted and destroyed at once. */
  @Override
  public void close() {
    close(Duration.ZERO);
  }

  /**
   * Stops lending, refuses the waiters, and gives borrowers the grace period to return what they
   * hold. Then it aborts what is still lent, and returns when everything is destroyed or has had
   * {@code validationTimeout} for that. An interrupt ends the grace period.
   */
  public void close(Duration grace) {
    engine.close(SettingChecks.waitOf(grace));
    group.leave(engine);
    registrations.forEach(Registration::cancel);
    registrations.clear();
  }

  @Override
  public String toString() {
    return state.config().subject() + ": " + stats();
  }

  PoolEngine<T> engine() {
    return engine;
  }

  private @Nullable Lease<T> lend(long maxWait, boolean explain) throws InterruptedException {
    if (Thread.interrupted()) {
      throw new InterruptedException();
    }
    return acquirer.lend(maxWait, explain);
  }

  /**
   * The settings of a {@link Pool}. They are checked together, in {@link #build}.
   *
   * @param <T> the resource
   */
  public static final class Builder<T> {
    private static final Duration NO_LIMIT = ChronoUnit.FOREVER.getDuration();
    private static final AtomicInteger UNNAMED = new AtomicInteger();

    private final Lifecycle<T> lifecycle;
    private final List<PoolListener> listeners = new ArrayList<>(0);
    private @Nullable String name;
    private int maxSize = 10;
    private int minIdle;
    private int maxWaiters = Integer.MAX_VALUE;
    private Duration maxWait = Duration.ofSeconds(30);
    private Duration createTimeout = Duration.ofSeconds(30);
    private Duration validationTimeout = Duration.ofSeconds(5);
    private Duration validateAfterIdle = Duration.ofMillis(500);
    private Duration idleTimeout = Duration.ofMinutes(10);
    private Duration maxLifetime = NO_LIMIT;
    private Duration keepAlive = NO_LIMIT;
    private Duration leakThreshold = Duration.ofMinutes(1);
    private Duration reclaimAfter = NO_LIMIT;
    private BorrowTraces borrowTraces = BorrowTraces.SAMPLED;
    private boolean failFast;
    private boolean fairShares;
    private @Nullable Budget budget;
    private @Nullable PoolGroup group;
    private @Nullable Executor executor;
    private @Nullable T token;
    private Terms terms = Terms.POOL;
    private Scheduler scheduler = Scheduler.system();

    private Builder(Lifecycle<T> lifecycle) {
      this.lifecycle = lifecycle;
    }

    /** The name in messages and metrics. Default: "pool-" and a number. */
    @CanIgnoreReturnValue
    public Builder<T> name(String name) {
      this.name = Objects.requireNonNull(name, "name");
      return this;
    }

    /** The most resources that exist at once: idle, lent, opening or closing. Default: 10. */
    @CanIgnoreReturnValue
    public Builder<T> maxSize(int maxSize) {
      this.maxSize = maxSize;
      return this;
    }

    /** How many idle resources are kept ready, within {@link #maxSize}. Default: 0. */
    @CanIgnoreReturnValue
    public Builder<T> minIdle(int minIdle) {
      this.minIdle = minIdle;
      return this;
    }

    /**
     * How many borrowers may queue; more are refused at once. As many as there are unlent places
     * may always wait for them to be filled. Default: no cap.
     */
    @CanIgnoreReturnValue
    public Builder<T> maxWaiters(int maxWaiters) {
      this.maxWaiters = maxWaiters;
      return this;
    }

    /** How long a borrower waits. Default: 30 s. */
    @CanIgnoreReturnValue
    public Builder<T> maxWait(Duration maxWait) {
      this.maxWait = Objects.requireNonNull(maxWait, "maxWait");
      return this;
    }

    /** How long one attempt to open a resource may take. Default: 30 s. */
    @CanIgnoreReturnValue
    public Builder<T> createTimeout(Duration createTimeout) {
      this.createTimeout = Objects.requireNonNull(createTimeout, "createTimeout");
      return this;
    }

    /** How long validating a resource may take, and destroying one. Default: 5 s. */
    @CanIgnoreReturnValue
    public Builder<T> validationTimeout(Duration validationTimeout) {
      this.validationTimeout = Objects.requireNonNull(validationTimeout, "validationTimeout");
      return this;
    }

    /**
     * A resource that was unused this long is validated before it is lent. With zero, every borrow
     * waits for a validation. Default: 500 ms.
     */
    @CanIgnoreReturnValue
    public Builder<T> validateAfterIdle(Duration validateAfterIdle) {
      this.validateAfterIdle = Objects.requireNonNull(validateAfterIdle, "validateAfterIdle");
      return this;
    }

    /**
     * A resource that was unused this long is destroyed, down to {@link #minIdle}. Default: 10 min.
     */
    @CanIgnoreReturnValue
    public Builder<T> idleTimeout(Duration idleTimeout) {
      this.idleTimeout = Objects.requireNonNull(idleTimeout, "idleTimeout");
      return this;
    }

    /**
     * A resource this old is destroyed once it is idle. Each loses a random part of up to a fifth,
     * so that they do not all go at once. Default: none.
     */
    @CanIgnoreReturnValue
    public Builder<T> maxLifetime(Duration maxLifetime) {
      this.maxLifetime = Objects.requireNonNull(maxLifetime, "maxLifetime");
      return this;
    }

    /** An idle resource is validated at least this often. Default: none. */
    @CanIgnoreReturnValue
    public Builder<T> keepAlive(Duration keepAlive) {
      this.keepAlive = Objects.requireNonNull(keepAlive, "keepAlive");
      return this;
    }

    /**
     * A lease held this long is reported as a leak, unless its resource is busy. Default: 1 min.
     */
    @CanIgnoreReturnValue
    public Builder<T> leakThreshold(Duration leakThreshold) {
      this.leakThreshold = Objects.requireNonNull(leakThreshold, "leakThreshold");
      return this;
    }

    /**
     * A lease held this long is taken back, and its resource aborted and destroyed, even if it is
     * in use. Default: never.
     */
    @CanIgnoreReturnValue
    public Builder<T> reclaimAfter(Duration reclaimAfter) {
      this.reclaimAfter = Objects.requireNonNull(reclaimAfter, "reclaimAfter");
      return this;
    }

    /** Which borrows record their stack. Default: {@link BorrowTraces#SAMPLED}. */
    @CanIgnoreReturnValue
    public Builder<T> borrowTraces(BorrowTraces borrowTraces) {
      this.borrowTraces = Objects.requireNonNull(borrowTraces, "borrowTraces");
      return this;
    }

    /**
     * Whether to refuse borrowers at once while the pool has no resource and opening fails. It
     * keeps trying in the background. Default: off.
     */
    @CanIgnoreReturnValue
    public Builder<T> failFast(boolean failFast) {
      this.failFast = failFast;
      return this;
    }

    /**
     * Whether to keep any {@link Operation} from crowding out the others. The next resource then
     * goes to the operation that holds fewest, and a tenth of the pool is kept from those that hold
     * many. Every borrow takes the pool's lock. Default: off.
     */
    @CanIgnoreReturnValue
    public Builder<T> fairShares(boolean fairShares) {
      this.fairShares = fairShares;
      return this;
    }

    /** A cap that this pool shares with others. Default: none. */
    @CanIgnoreReturnValue
    public Builder<T> budget(Budget budget) {
      this.budget = Objects.requireNonNull(budget, "budget");
      return this;
    }

    /**
     * What runs create, validate and destroy. It must start each task at once, on another thread.
     * Default: daemon threads that all pools share.
     */
    @CanIgnoreReturnValue
    public Builder<T> executor(Executor executor) {
      this.executor = Objects.requireNonNull(executor, "executor");
      return this;
    }

    /** Adds a listener, which hears the pool from its first event. */
    @CanIgnoreReturnValue
    public Builder<T> listener(PoolListener listener) {
      listeners.add(Objects.requireNonNull(listener, "listener"));
      return this;
    }

    /** Makes the pool report through a group instead of {@link Pools}, in its layer's words. */
    Builder<T> layer(PoolGroup group, Terms terms) {
      this.group = group;
      this.terms = terms;
      return this;
    }

    Builder<T> expectDeadResources() {
      terms = new Terms(terms.kind(), terms.noun(), terms.sizeSetting(), terms.leakAdvice(), true);
      return this;
    }

    Builder<T> token(T token) {
      this.token = token;
      return this;
    }

    Builder<T> scheduler(Scheduler scheduler) {
      this.scheduler = scheduler;
      return this;
    }

    /**
     * Returns a running pool, which opens its {@link #minIdle} resources in the background.
     *
     * @throws IllegalArgumentException for a bad setting, with its name, value and fix
     */
    public Pool<T> build() {
      Builder<T> kept = copySettings();
      if (kept.name == null) {
        kept.name = "pool-" + UNNAMED.incrementAndGet();
      }
      PoolConfig settings = kept.check(/* sizes= */ true);
      PoolGroup reporting = group == null ? new PoolGroup(scheduler) : group;

      Executor workers = executor == null ? reporting.scheduler() : executor;
      BudgetLedger ledger = budget == null ? null : budget.ledger;
      PoolEngine<T> engine =
          new PoolEngine<>(lifecycle, settings, reporting, workers, ledger, token);
      Pool<T> pool = new Pool<>(engine, reporting, kept);
      listeners.forEach(pool::addListener);
      reporting.join(engine);
      if (group == null) {
        pool.registrations.add(Pools.register(pool));
      }
      if (minIdle > 0) {
        engine.wake();
      }
      return pool;
    }

    private PoolConfig checkChangesFrom(Builder<T> before) {
      if (!Objects.equals(name, before.name)
          || budget != null
          || executor != null
          || !listeners.isEmpty()) {
        throw new IllegalArgumentException(
            terms.subject(String.valueOf(before.name))
                + ": name, budget, executor and listener cannot be reconfigured. Set them before build(), or call addListener.");
      }
      return check(/* sizes= */ minIdle != before.minIdle);
    }

    private PoolConfig check(boolean sizes) {
      String poolName = Objects.requireNonNull(name);
      SettingChecks check = new SettingChecks(terms.subject(poolName));
      check.notBlank("name", poolName);
      check.atLeast(1, terms.sizeSetting(), maxSize);
      if (sizes && minIdle > maxSize) {
        throw check.bad(
            "minIdle is %d but maxSize is %d. Lower minIdle to %d or less, or raise maxSize."
                .formatted(minIdle, maxSize, maxSize));
      }
      return new PoolConfig(
          poolName,
          terms,
          maxSize,
          check.atLeast(0, "minIdle", minIdle),
          check.atLeast(0, "maxWaiters", maxWaiters),
          check.notNegative("maxWait", maxWait),
          check.positive("createTimeout", createTimeout),
          check.positive("validationTimeout", validationTimeout),
          check.notNegative("validateAfterIdle", validateAfterIdle),
          check.notNegative("idleTimeout", idleTimeout),
          check.positive("maxLifetime", maxLifetime),
          check.positive("keepAlive", keepAlive),
          check.positive("leakThreshold", leakThreshold),
          check.positive("reclaimAfter", reclaimAfter),
          borrowTraces,
          failFast,
          fairShares);
    }

    private Builder<T> copySettings() {
      Builder<T> copy = new Builder<>(lifecycle);
      copy.name = name;
      copy.terms = terms;
      copy.maxSize = maxSize;
      copy.minIdle = minIdle;
      copy.maxWaiters = maxWaiters;
      copy.maxWait = maxWait;
      copy.createTimeout = createTimeout;
      copy.validationTimeout = validationTimeout;
      copy.validateAfterIdle = validateAfterIdle;
      copy.idleTimeout = idleTimeout;
      copy.maxLifetime = maxLifetime;
      copy.keepAlive = keepAlive;
      copy.leakThreshold = leakThreshold;
      copy.reclaimAfter = reclaimAfter;
      copy.borrowTraces = borrowTraces;
      copy.failFast = failFast;
      copy.fairShares = fairShares;
      return copy;
    }
  }
}
