/** The buffer pool beside plain allocation and Netty's allocators. */
@NullMarked
package dev.cistern.benchmarks.buffer;

import org.jspecify.annotations.NullMarked;
