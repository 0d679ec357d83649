/**
 * Borrowing and returning. Each is one compare-and-set on a slot's word, in {@code Acquirer} and
 * {@code Releaser}. Everything else is a change under the pool's lock, after which the {@code
 * Dispatcher} serves the waiters and starts background tasks.
 *
 * <p>It may use {@code diagnose}, {@code lifecycle}, {@code budget}, {@code state}, {@code monitor}
 * and {@code util}.
 */
@NullMarked
package dev.cistern.internal.engine;

import org.jspecify.annotations.NullMarked;
