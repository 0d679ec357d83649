/**
 * Pools of costly objects, and the deadlines, scopes, bulkheads and budgets around them. Start at
 * {@link dev.cistern.Pool} and {@link dev.cistern.Deadline}.
 *
 * <p>Times are {@link java.time.Duration}s. Zero means zero, and {@code
 * ChronoUnit.FOREVER.getDuration()} means no limit.
 */
@NullMarked
package dev.cistern;

import org.jspecify.annotations.NullMarked;
