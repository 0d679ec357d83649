package dev.cistern;

import org.jspecify.annotations.Nullable;

/**
 * Code that uses a resource, gives a result and may throw.
 *
 * @param <T> the resource
 * @param <R> the result
 * @param <E> what it throws
 */
@FunctionalInterface
public interface Use<T, R extends @Nullable Object, E extends Exception> {
  /** Uses the resource, which must not be kept beyond this call. */
  R apply(T resource) throws E;
}
