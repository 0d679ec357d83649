/**
 * Pooled byte buffers. Start at {@link dev.cistern.buffer.BufferPool}. A borrow never blocks, so
 * this package does not use the pool engine, only its clock and leak reporting.
 */
@NullMarked
package dev.cistern.buffer;

import org.jspecify.annotations.NullMarked;
