package dev.cistern.http2.internal;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;

/**
 * A stream's unread bytes, and the flow control that bounds them. The window starts small, so that
 * forgotten responses cost little, and doubles while the reader keeps up. Needs the connection's
 * lock.
 */
final class ReceiveBuffer {
  static final int FIRST_WINDOW = 256 * 1024;
  private static final int MAX_WINDOW = 4 * 1024 * 1024;

  /** As wide as the window that the JDK's client gives every stream. */
  private static final int UPLOAD_WINDOW = 16 * 1024 * 1024;

  /** Tiny frames share an array, or their overhead would multiply the window. */
  private static final int MIN_CHUNK = 512;

  private final Deque<ByteBuffer> chunks = new ArrayDeque<>(2);
  private int size;
  private int window = FIRST_WINDOW;
  private int allowed = FIRST_WINDOW;

  int size() {
    return size;
  }

  /** Returns false if the frame, which has that length with its padding, is over the window. */
  boolean add(ByteBuffer content, int length) {
    allowed -= length;
    int count = content.remaining();
    if (allowed < 0 || count == 0) {
      return allowed >= 0;
    }
    ByteBuffer last = chunks.peekLast();
    if (last == null || last.capacity() - last.limit() < count) {
      last = ByteBuffer.allocate(Math.max(MIN_CHUNK, count)).limit(0);
      chunks.add(last);
    }
    content.get(last.array(), last.limit(), count);
    last.limit(last.limit() + count);
    size += count;
    return true;
  }

  int read(byte[] bytes, int offset, int length) {
    int done = 0;
    for (ByteBuffer first = chunks.peek(); first != null && done < length; first = chunks.peek()) {
      int count = Math.min(length - done, first.remaining());
      first.get(bytes, offset + done, count);
      done += count;
      if (!first.hasRemaining()) {
        chunks.remove();
      }
    }
    size -= done;
    return done;
  }

  /** Makes room for a response that cannot be read until the upload ends. */
  void widenForUpload() {
    window = UPLOAD_WINDOW;
  }

  /** Returns how many more bytes to allow the server now, which is often none. */
  int takeCredit() {
    if (allowed + size > window / 2) {
      return 0;
    }
    window = size == 0 && window < MAX_WINDOW ? 2 * window : window;
    int credit = window - allowed - size;
    allowed += credit;
    return credit;
  }

  void clear() {
    chunks.clear();
    size = 0;
  }
}
