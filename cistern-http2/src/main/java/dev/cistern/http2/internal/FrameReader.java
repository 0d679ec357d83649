package dev.cistern.http2.internal;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ReadableByteChannel;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http2.H2ConnectionException;
import org.apache.hc.core5.http2.H2Error;
import org.apache.hc.core5.http2.frame.FrameFlag;
import org.apache.hc.core5.http2.frame.FrameType;
import org.apache.hc.core5.http2.frame.RawFrame;
import org.apache.hc.core5.http2.hpack.HPackDecoder;
import org.apache.hc.core5.http2.hpack.HPackException;
import org.apache.hc.core5.http2.impl.nio.FrameInputBuffer;
import org.apache.hc.core5.util.ByteArrayBuffer;
import org.jspecify.annotations.Nullable;

/** Reads and checks frames, and joins and decodes header blocks. One thread at a time uses it. */
final class FrameReader {
  /** What the frames say. */
  interface Listener {
    /** {@code fields} is null if they are over the limit. {@code size} is as RFC 9113 counts it. */
    void onHeaders(int stream, @Nullable List<Header> fields, int size, boolean endStream)
        throws IOException;

    /** {@code length} includes the padding. */
    void onData(int stream, ByteBuffer content, int length, boolean endStream) throws IOException;

    void onReset(int stream, int errorCode) throws IOException;

    void onSettings(Map<Integer, Long> values) throws IOException;

    void onPing(ByteBuffer payload) throws IOException;

    void onGoAway(int lastStream, int errorCode);

    void onWindowUpdate(int stream, int increment) throws IOException;
  }

  private static final int FRAME_HEADER = 9;
  private static final int PRIORITY_BYTES = 5;
  private static final int FIELD_OVERHEAD = 32;
  private static final ByteBuffer EMPTY = ByteBuffer.allocate(0);

  private final ReadableByteChannel source;
  private final Listener listener;
  // Not the library's class for streams, which misreads stream ids above 65,535.
  private final FrameInputBuffer frames = new FrameInputBuffer(FrameWriter.MAX_FRAME);
  private final HPackDecoder decoder = HeaderBlocks.newDecoder();

  /** The source blocks, and throws at its end. */
  FrameReader(ReadableByteChannel source, Listener listener) {
    this.source = source;
    this.listener = listener;
  }

  /** Reads the server's preface. */
  void readSettings() throws IOException {
    RawFrame first = next();
    require(
        first.isType(FrameType.SETTINGS) && !first.isFlagSet(FrameFlag.ACK), "no SETTINGS first");
    dispatch(first);
  }

  void readFrame() throws IOException {
    dispatch(next());
  }

  private RawFrame next() throws IOException {
    try {
      return Objects.requireNonNull(frames.read(source));
    } catch (H2ConnectionException | IllegalArgumentException e) {
      throw new H2ConnectionException(
          H2Error.FRAME_SIZE_ERROR, "a frame is over the limit of 16 KiB, or badly padded");
    }
  }

  private void dispatch(RawFrame frame) throws IOException {
    int stream = frame.getStreamId();
    int length = frame.getLength();
    ByteBuffer payload = Objects.requireNonNullElse(frame.getPayload(), EMPTY);
    int type = frame.getType();
    if (type > FrameType.CONTINUATION.getValue()) {
      return; // An extension.
    }
    switch (FrameType.valueOf(type)) {
      case DATA ->
          listener.onData(stream, content(frame), length, frame.isFlagSet(FrameFlag.END_STREAM));
      case HEADERS -> readHeaders(frame);
      case RST_STREAM -> {
        require(length == 4, "a bad RST_STREAM");
        listener.onReset(stream, payload.getInt());
      }
      case SETTINGS -> {
        require(stream == 0 && length % 6 == 0, "bad SETTINGS");
        if (!frame.isFlagSet(FrameFlag.ACK)) {
          Map<Integer, Long> values = new HashMap<>();
          while (payload.hasRemaining()) {
            values.put((int) payload.getChar(), Integer.toUnsignedLong(payload.getInt()));
          }
          listener.onSettings(values);
        }
      }
      case PING -> {
        require(stream == 0 && length == 8, "a bad PING");
        if (!frame.isFlagSet(FrameFlag.ACK)) {
          listener.onPing(payload);
        }
      }
      case GOAWAY -> {
        require(stream == 0 && length >= 8, "a bad GOAWAY");
        listener.onGoAway(payload.getInt() & Integer.MAX_VALUE, payload.getInt());
      }
      case WINDOW_UPDATE -> {
        require(length == 4, "a bad WINDOW_UPDATE");
        listener.onWindowUpdate(stream, payload.getInt() & Integer.MAX_VALUE);
      }
      case PRIORITY -> {}
      default -> require(false, "an unexpected " + FrameType.toString(type));
    }
  }

  private void readHeaders(RawFrame first) throws IOException {
    ByteBuffer block = content(first);
    if (first.isFlagSet(FrameFlag.PRIORITY)) {
      require(block.remaining() >= PRIORITY_BYTES, "short HEADERS");
      block.position(block.position() + PRIORITY_BYTES);
    }
    if (!first.isFlagSet(FrameFlag.END_HEADERS)) {
      block = readContinuations(first.getStreamId(), block);
    }
    // A list over the limit is decoded to its end, so that the table stays right for other streams.
    List<Header> fields = new ArrayList<>();
    long size = 0;
    for (Header field = decode(block); field != null; field = decode(block)) {
      size += field.getName().length() + field.getValue().length() + FIELD_OVERHEAD;
      if (fields.size() <= HeaderBlocks.MAX_FIELDS) {
        fields.add(field);
      }
    }
    boolean fits = size <= HeaderBlocks.MAX_BYTES && fields.size() <= HeaderBlocks.MAX_FIELDS;
    listener.onHeaders(
        first.getStreamId(),
        fits ? fields : null,
        fits ? (int) size : 0,
        first.isFlagSet(FrameFlag.END_STREAM));
  }

  private ByteBuffer readContinuations(int stream, ByteBuffer start) throws IOException {
    ByteArrayBuffer block = new ByteArrayBuffer(2 * FrameWriter.MAX_FRAME);
    block.append(start);
    for (int count = 1; ; count++) {
      RawFrame frame = next();
      require(
          frame.isType(FrameType.CONTINUATION) && frame.getStreamId() == stream,
          "a frame amid headers");
      block.append(Objects.requireNonNullElse(frame.getPayload(), EMPTY));
      if (block.length() + count * FRAME_HEADER > HeaderBlocks.MAX_BYTES) {
        throw new H2ConnectionException(H2Error.ENHANCE_YOUR_CALM, HeaderBlocks.limitExceeded());
      } else if (frame.isFlagSet(FrameFlag.END_HEADERS)) {
        return ByteBuffer.wrap(block.array(), 0, block.length());
      }
    }
  }

  private @Nullable Header decode(ByteBuffer block) throws H2ConnectionException {
    try {
      return block.hasRemaining() ? decoder.decodeHeader(block) : null;
    } catch (HPackException | RuntimeException e) {
      throw new H2ConnectionException(H2Error.COMPRESSION_ERROR, "headers that cannot be decoded");
    }
  }

  private static ByteBuffer content(RawFrame frame) throws H2ConnectionException {
    ByteBuffer content = frame.getLength() == 0 ? EMPTY : frame.getPayloadContent();
    require(content != null, "bad padding");
    return Objects.requireNonNull(content);
  }

  static void require(boolean valid, String fault) throws H2ConnectionException {
    if (!valid) {
      throw new H2ConnectionException(H2Error.PROTOCOL_ERROR, fault);
    }
  }
}
