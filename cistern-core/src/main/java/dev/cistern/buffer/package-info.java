/** Pooled byte buffers. Start at {@link dev.cistern.buffer.BufferPool}. */
@NullMarked
package dev.cistern.buffer;

import org.jspecify.annotations.NullMarked;
