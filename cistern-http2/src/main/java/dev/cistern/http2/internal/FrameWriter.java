package dev.cistern.http2.internal;

import dev.cistern.http.internal.socket.DuplexChannel;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.IntSupplier;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http2.frame.DefaultFrameFactory;
import org.apache.hc.core5.http2.frame.FrameFactory;
import org.apache.hc.core5.http2.frame.RawFrame;
import org.apache.hc.core5.http2.hpack.HPackEncoder;
import org.apache.hc.core5.http2.impl.io.FrameOutputBuffer;
import org.apache.hc.core5.util.ByteArrayBuffer;

/**
 * Collects a connection's outgoing frames, and writes them on whichever thread flushes. Frames that
 * others add meanwhile go out together in the next write. Every method needs the connection's lock.
 */
final class FrameWriter {
  /** The largest payload, in either direction: the protocol's default. */
  static final int MAX_FRAME = 16 * 1024;

  static final FrameFactory FRAMES = DefaultFrameFactory.INSTANCE;

  private static final int ROOM = 64 * 1024;

  /** A caller writes for others only so often, and then leaves the rest to a worker. */
  private static final int MAX_ROUNDS = 16;

  /** HPACK's instruction to empty the dynamic table. */
  private static final int TABLE_SIZE_ZERO = 0x20;

  private final ReentrantLock lock;
  private final OutputStream tls;
  private final Executor workers;
  private final Runnable onRoom;
  private final Consumer<IOException> onFailure;
  private final FrameOutputBuffer framer = new FrameOutputBuffer(MAX_FRAME);
  private HPackEncoder encoder = HeaderBlocks.newEncoder();
  private ByteArrayOutputStream pending = new ByteArrayOutputStream();
  private ByteArrayOutputStream spare = new ByteArrayOutputStream();
  private IntSupplier backlog = () -> 0;
  private boolean flushing;
  private boolean tableOff;
  private boolean tableOffAnnounced;

  FrameWriter(
      ReentrantLock lock,
      OutputStream tls,
      Executor workers,
      Runnable onRoom,
      Consumer<IOException> onFailure) {
    this.lock = lock;
    this.tls = tls;
    this.workers = workers;
    this.onRoom = onRoom;
    this.onFailure = onFailure;
  }

  void countBacklogOf(DuplexChannel channel) {
    backlog = channel::backlog;
  }

  /** Returns whether a request's frames would leave at once. */
  boolean hasRoom() {
    return pending.size() < ROOM && backlog.getAsInt() == 0;
  }

  int unsent() {
    return pending.size() + backlog.getAsInt();
  }

  /** A server that wants a smaller table than the default gets none. */
  void limitTable(long size) {
    if (size < HeaderBlocks.TABLE_SIZE && !tableOff) {
      tableOff = true;
      encoder = HeaderBlocks.newEncoder();
    }
  }

  void addBytes(byte[] bytes) {
    pending.writeBytes(bytes);
  }

  void add(RawFrame frame) {
    try {
      framer.write(frame, pending);
    } catch (IOException e) {
      throw new IllegalArgumentException("The frame is too large", e);
    }
  }

  void addHeaders(int stream, List<Header> fields, boolean endStream) throws IOException {
    ByteArrayBuffer block = new ByteArrayBuffer(256);
    if (tableOff && !tableOffAnnounced) {
      block.append(TABLE_SIZE_ZERO);
      tableOffAnnounced = true;
    }
    for (Header field : fields) {
      // The library indexes every field that is not sensitive.
      encoder.encodeHeader(
          block, field.getName(), field.getValue(), tableOff || field.isSensitive());
    }
    int at = 0;
    do {
      ByteBuffer part =
          ByteBuffer.wrap(block.array(), at, Math.min(MAX_FRAME, block.length() - at));
      boolean last = at + MAX_FRAME >= block.length();
      add(
          at == 0
              ? FRAMES.createHeaders(stream, part, last, endStream)
              : FRAMES.createContinuation(stream, part, last));
      at += MAX_FRAME;
    } while (at < block.length());
  }

  boolean needsFlush() {
    return !flushing && pending.size() > 0;
  }

  /**
   * Writes what has been added, unless another thread is about to. Lets go of the lock meanwhile.
   */
  void flush() {
    if (!needsFlush()) {
      return;
    }
    flushing = true;
    try {
      for (int round = 0; round < MAX_ROUNDS && pending.size() > 0; round++) {
        ByteArrayOutputStream batch = pending;
        pending = spare;
        spare = batch;
        write(batch);
        onRoom.run();
      }
    } catch (IOException e) {
      pending.reset();
      onFailure.accept(e);
    } finally {
      flushing = false;
    }
    if (pending.size() > 0) {
      workers.execute(this::lockAndFlush);
    }
  }

  private void write(ByteArrayOutputStream batch) throws IOException {
    lock.unlock();
    try {
      batch.writeTo(tls);
    } finally {
      batch.reset();
      lock.lock();
    }
  }

  private void lockAndFlush() {
    lock.lock();
    try {
      flush();
    } finally {
      lock.unlock();
    }
  }
}
