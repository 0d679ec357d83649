package dev.cistern;

import org.jspecify.annotations.Nullable;

/**
 * Code that gives a result and may throw.
 *
 * @param <T> the result
 * @param <E> what it throws
 */
@FunctionalInterface
public interface Work<T extends @Nullable Object, E extends Exception> {
  /** Does the work. */
  T run() throws E;
}
