/**
 * A pool's slots, queue, settings and lock. A slot's word alone decides who owns its resource, and
 * no user code runs under the lock. It may use {@code monitor} and {@code util}.
 */
@NullMarked
package dev.cistern.internal.state;

import org.jspecify.annotations.NullMarked;
