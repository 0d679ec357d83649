package dev.cistern;

/**
 * Teaches a {@link Pool} what its resources are. Only {@link #create} is required, so a constructor
 * reference will do.
 *
 * <p>{@code create}, {@code validate} and {@code destroy} run on background threads, several at
 * once, each inside a {@link Deadline} of its own. When the pool gives up on such a call, that
 * deadline expires, the resource is {@linkplain #abort aborted} and the thread is interrupted. A
 * call that blocks in socket I/O, which ignores interrupts, can close its socket from {@link
 * Deadline#onExpiry}.
 *
 * <p>{@code abort}, {@code describe}, {@code isBusy} and {@code isReclaimable} may run while
 * another thread uses the resource, and must never block.
 *
 * @param <T> the resource
 */
@FunctionalInterface
public interface Lifecycle<T> {
  /** Opens a new resource. A failure is retried with back-off. */
  T create() throws Exception;

  /**
   * Returns whether a resource that was idle for a while, or is suspect, still works. Throwing
   * means no as well, and the exception is logged as the reason.
   */
  default boolean validate(T resource) throws Exception {
    return true;
  }

  /**
   * Returns whether the resource should be validated before it is lent, however recently it was
   * used. Runs on the borrower's thread on every borrow, so it must be quick and never block.
   */
  default boolean isSuspect(T resource) {
    return false;
  }

  /**
   * Removes what the last borrower left behind. Runs on the thread that closes the lease. If it
   * throws, the resource is destroyed.
   */
  default void reset(T resource) throws Exception {}

  /** Releases a resource for good, once. By default closes it if it is {@link AutoCloseable}. */
  default void destroy(T resource) throws Exception {
    if (resource instanceof AutoCloseable closeable) {
      closeable.close();
    }
  }

  /**
   * Frees any thread that is stuck in the resource, for example by closing its socket. Called when
   * a validation or destruction overruns, and when a lent resource is taken back by force; the
   * resource is destroyed as well.
   */
  default void abort(T resource) {}

  /** Says what a lent resource is doing now, such as "idle in transaction"; empty if unknown. */
  default String describe(T resource) {
    return "";
  }

  /** Returns whether a lent resource is at work now. A busy resource is not reported as a leak. */
  default boolean isBusy(T resource) {
    return false;
  }

  /**
   * Returns whether the resource may be destroyed now that its lease was garbage collected without
   * being closed. Say yes only if borrowers cannot reach the resource without holding the lease.
   */
  default boolean isReclaimable(T resource) {
    return false;
  }
}
