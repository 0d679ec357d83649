/**
 * Finds leaks and explains timeouts. It asks the lifecycle about lent resources, and so does that
 * outside the pool's lock. It may use {@code lifecycle}, {@code state}, {@code monitor} and {@code
 * util}.
 */
@NullMarked
package dev.cistern.internal.diagnose;

import org.jspecify.annotations.NullMarked;
