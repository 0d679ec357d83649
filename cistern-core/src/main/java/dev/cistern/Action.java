package dev.cistern;

/**
 * Code that gives no result and may throw.
 *
 * @param <E> what it throws
 */
@FunctionalInterface
public interface Action<E extends Exception> {
  /** Does the work. */
  void run() throws E;
}
