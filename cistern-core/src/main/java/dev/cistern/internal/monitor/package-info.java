/**
 * What pools of every kind share to trace borrows, report leaks and tell listeners.
 *
 * <p>Nothing here takes a pool's lock, and what a listener throws never reaches the pool. It may
 * use {@code util}.
 */
@NullMarked
package dev.cistern.internal.monitor;

import org.jspecify.annotations.NullMarked;
