package dev.cistern;

/**
 * One borrower's right to one resource, until it is closed.
 *
 * <p>Any thread may close a lease. What the borrower did before closing it <i>happens-before</i>
 * the next borrow of that resource returns. A closed lease has no effect on later borrowers.
 *
 * @param <T> the resource
 */
public interface Lease<T> extends AutoCloseable {
  /**
   * Returns the resource, which must not be kept beyond the lease.
   *
   * @throws IllegalStateException if the lease was closed, or its pool took the resource back
   */
  T get();

  /** Declares that this lease is held for long on purpose: never a leak, never reclaimed by age. */
  void expectLongHold();

  /** Closes the lease and destroys the resource, for one that is broken. */
  void discard();

  /** Returns the resource to its pool. Does nothing the second time, and throws nothing. */
  @Override
  void close();
}
