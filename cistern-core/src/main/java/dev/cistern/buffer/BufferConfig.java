package dev.cistern.buffer;

import dev.cistern.BorrowTraces;

/** What {@link BufferPool.Builder} was told. Times are nanoseconds. */
record BufferConfig(
    String name,
    boolean direct,
    boolean zeroReused,
    boolean zeroDropped,
    int maxBufferSize,
    long maxRetainedBytes,
    long idleTimeout,
    long leakThreshold,
    BorrowTraces borrowTraces) {}
