package dev.cistern.buffer;

import dev.cistern.Lease;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.IllegalBlockingModeException;
import java.nio.channels.SelectableChannel;
import java.nio.channels.WritableByteChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * Collects bytes in pooled buffers, as {@link java.io.ByteArrayOutputStream} does in an array. It
 * grows by borrowing another buffer and never copies what it holds. For one thread at a time.
 *
 * <p>Closing it returns the buffers; after that every other method throws {@link
 * IllegalStateException}. Give {@link #unclosable} to code that closes the stream it writes to.
 */
public final class PooledOutputStream extends OutputStream {
  private static final int FIRST_CHUNK = 4096;
  private static final int LARGEST_CHUNK = 256 * 1024;

  private final BufferAllocator allocator;
  private final int largestChunk;
  private final List<Lease<ByteBuffer>> chunks = new ArrayList<>();
  private ByteBuffer last = ByteBuffer.allocate(0); // Full whenever there is no chunk.
  private long capacity;
  private boolean closed;

  PooledOutputStream(BufferAllocator allocator, int maxBufferSize) {
    this.allocator = allocator;
    this.largestChunk = Math.min(LARGEST_CHUNK, maxBufferSize);
  }

  @Override
  public void write(int value) {
    room().put((byte) value);
  }

  @Override
  public void write(byte[] bytes) {
    write(bytes, 0, bytes.length);
  }

  @Override
  public void write(byte[] bytes, int offset, int length) {
    Objects.checkFromIndexSize(offset, length, bytes.length);
    checkOpen();
    for (int done = 0; done < length; ) {
      ByteBuffer chunk = room();
      int count = Math.min(length - done, chunk.remaining());
      chunk.put(bytes, offset + done, count);
      done += count;
    }
  }

  /** Returns how many bytes were written. */
  public long size() {
    checkOpen();
    return capacity - last.remaining();
  }

  /**
   * Returns a copy of the bytes.
   *
   * @throws IllegalStateException if they are too many for an array
   */
  public byte[] toByteArray() {
    if (size() > Integer.MAX_VALUE - 8) {
      throw new IllegalStateException(size() + " bytes do not fit in an array. Use writeTo.");
    }
    ByteBuffer copy = ByteBuffer.allocate((int) size());
    contents().forEach(copy::put);
    return copy.array();
  }

  /** Writes the bytes to a stream, and keeps them. */
  public void writeTo(OutputStream target) throws IOException {
    for (ByteBuffer chunk : contents()) {
      if (chunk.hasArray()) {
        target.write(chunk.array(), chunk.arrayOffset(), chunk.remaining());
      } else {
        drain(chunk, Channels.newChannel(target));
      }
    }
  }

  /**
   * Writes the bytes to a channel, and keeps them.
   *
   * @throws IllegalBlockingModeException if the channel is in non-blocking mode
   */
  public void writeTo(WritableByteChannel target) throws IOException {
    if (target instanceof SelectableChannel channel && !channel.isBlocking()) {
      throw new IllegalBlockingModeException();
    }
    for (ByteBuffer chunk : contents()) {
      drain(chunk, target);
    }
  }

  /** Returns a view that writes to this stream, and whose {@code close} does nothing. */
  public OutputStream unclosable() {
    return new OutputStream() {
      @Override
      public void write(int value) {
        PooledOutputStream.this.write(value);
      }

      @Override
      public void write(byte[] bytes, int offset, int length) {
        PooledOutputStream.this.write(bytes, offset, length);
      }
    };
  }

  /** Empties the stream and returns its buffers to the pool. It can be written to again. */
  public void reset() {
    checkOpen();
    last = ByteBuffer.allocate(0);
    capacity = 0;
    chunks.forEach(Lease::close);
    chunks.clear();
  }

  /** Returns the buffers to the pool. Does nothing the second time. */
  @Override
  public void close() {
    if (!closed) {
      reset();
      closed = true;
    }
  }

  private ByteBuffer room() {
    if (!last.hasRemaining()) {
      checkOpen();
      Lease<ByteBuffer> lease =
          allocator.borrow((int) Math.min(Math.max(FIRST_CHUNK, capacity), largestChunk));
      chunks.add(lease);
      last = lease.get();
      capacity += last.capacity();
    }
    return last;
  }

  private List<ByteBuffer> contents() {
    checkOpen();
    return chunks.stream().map(lease -> lease.get().duplicate().flip()).toList();
  }

  private static void drain(ByteBuffer chunk, WritableByteChannel target) throws IOException {
    while (chunk.hasRemaining()) {
      target.write(chunk);
    }
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException(
          "This stream is closed, and its buffers are back in the pool. If a wrapper or a"
              + " serializer closed it, give that unclosable() instead.");
    }
  }
}
