package dev.cistern.http2.internal;

import static dev.cistern.http2.internal.FrameWriter.FRAMES;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.cistern.http.internal.call.NotProcessedException;
import java.io.IOException;
import java.net.ProtocolException;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http2.H2Error;
import org.apache.hc.core5.http2.config.H2Param;
import org.apache.hc.core5.http2.config.H2Setting;
import org.apache.hc.core5.http2.frame.RawFrame;
import org.jspecify.annotations.Nullable;

/**
 * A connection's open streams and send windows, as the server's frames change them. Needs the
 * connection's lock, except to ask whether it takes new streams.
 */
final class StreamTable implements FrameReader.Listener {
  /** The most streams on one connection, whatever the server allows. */
  private static final int MAX_STREAMS = 256;

  private static final int DEFAULT_WINDOW = 65_535;

  /** Renewed as data arrives, not as it is read, so that an unread body stalls only itself. */
  private static final int CONNECTION_WINDOW = 1 << 30;

  /** What may pile up unsent before the server counts as flooding us with frames to answer. */
  private static final int MAX_UNSENT = 4 * 1024 * 1024;

  private final FrameWriter writer;
  private final Runnable onMoreStreams;
  private final Map<Integer, StreamState> open = new HashMap<>();
  private final Set<StreamState> waitingToWrite = new LinkedHashSet<>();
  private int nextId = 1;
  private long sendWindow = DEFAULT_WINDOW;
  private long firstSendWindow = DEFAULT_WINDOW;
  private int unrenewed;
  private String goAway = "";
  private volatile int maxStreams = MAX_STREAMS;
  private volatile boolean draining;

  StreamTable(FrameWriter writer, Runnable onMoreStreams) {
    this.writer = writer;
    this.onMoreStreams = onMoreStreams;
  }

  void addPreface() {
    writer.addBytes("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n".getBytes(ISO_8859_1));
    writer.add(
        FRAMES.createSettings(
            new H2Setting(H2Param.ENABLE_PUSH, 0),
            new H2Setting(H2Param.INITIAL_WINDOW_SIZE, ReceiveBuffer.FIRST_WINDOW),
            new H2Setting(H2Param.MAX_HEADER_LIST_SIZE, HeaderBlocks.MAX_BYTES)));
    writer.add(FRAMES.createWindowUpdate(0, CONNECTION_WINDOW - DEFAULT_WINDOW));
  }

  int size() {
    return open.size();
  }

  int maxStreams() {
    return maxStreams;
  }

  /** Returns whether it takes no new stream, ever again. */
  boolean isDraining() {
    return draining;
  }

  /** Gives the stream its id, and adds its headers. */
  void open(StreamState stream, String method, List<Header> fields, boolean endStream)
      throws IOException {
    stream.opened(nextId, method, firstSendWindow);
    open.put(nextId, stream);
    nextId += 2;
    if (nextId == Integer.MAX_VALUE) {
      draining = true;
    }
    addHeaders(stream, fields, endStream);
  }

  void addHeaders(StreamState stream, List<Header> fields, boolean endStream) throws IOException {
    writer.addHeaders(stream.id(), fields, endStream);
    sent(stream, endStream);
  }

  /** Returns how many bytes the stream may send now. */
  long window(StreamState stream) {
    return Math.min(sendWindow, stream.sendWindow());
  }

  void addData(StreamState stream, ByteBuffer data, boolean endStream) {
    sendWindow -= data.remaining();
    stream.changeSendWindow(-data.remaining());
    writer.add(FRAMES.createData(stream.id(), data, endStream));
    sent(stream, endStream);
  }

  /** Lets the server send more if the stream's reader has made room. Returns whether it did. */
  boolean addCredit(StreamState stream) {
    int credit =
        stream.isResponseEnded() || stream.failure() != null ? 0 : stream.body().takeCredit();
    if (credit > 0) {
      writer.add(FRAMES.createWindowUpdate(stream.id(), credit));
    }
    return credit > 0;
  }

  /** Resets the stream, and returns whether it was open. */
  @CanIgnoreReturnValue
  boolean reset(StreamState stream, H2Error error) {
    boolean wasOpen = open.remove(stream.id()) != null;
    if (wasOpen) {
      writer.add(FRAMES.createResetStream(stream.id(), error));
    }
    return wasOpen;
  }

  /** Sets whether the stream is woken when there may be room to write. */
  void waitsToWrite(StreamState stream, boolean waits) {
    if (waits) {
      waitingToWrite.add(stream);
    } else {
      waitingToWrite.remove(stream);
    }
  }

  void wakeWriters() {
    waitingToWrite.forEach(stream -> stream.changed().signalAll());
  }

  /** Fails every open stream, each with an exception of its own, because the connection is gone. */
  void failAll(Function<String, IOException> failure) {
    draining = true;
    open.values().forEach(stream -> stream.fail(failure.apply(goAway)));
    open.clear();
    wakeWriters();
  }

  @Override
  public void onHeaders(int id, @Nullable List<Header> fields, int size, boolean endStream)
      throws IOException {
    deliver(id, stream -> stream.onHeaders(fields, size, endStream));
  }

  @Override
  public void onData(int id, ByteBuffer content, int length, boolean endStream) throws IOException {
    unrenewed += length;
    if (unrenewed >= CONNECTION_WINDOW / 4) {
      writer.add(FRAMES.createWindowUpdate(0, unrenewed));
      unrenewed = 0;
    }
    deliver(id, stream -> stream.onData(content, length, endStream));
  }

  @Override
  public void onReset(int id, int errorCode) throws IOException {
    StreamState stream = find(id);
    if (stream != null) {
      open.remove(id);
      String message = "the server reset the stream with " + name(errorCode);
      boolean unprocessed = errorCode == H2Error.REFUSED_STREAM.getCode() || needsHttp1(errorCode);
      stream.fail(
          unprocessed ? unprocessed(stream, message, errorCode) : new SocketException(message));
    }
  }

  @Override
  public void onSettings(Map<Integer, Long> values) throws IOException {
    long window = values.getOrDefault(H2Param.INITIAL_WINDOW_SIZE.getCode(), firstSendWindow);
    FrameReader.require(window <= Integer.MAX_VALUE, "a window above 2 GiB");
    open.values().forEach(stream -> stream.changeSendWindow(window - firstSendWindow));
    firstSendWindow = window;
    writer.limitTable(values.getOrDefault(H2Param.HEADER_TABLE_SIZE.getCode(), Long.MAX_VALUE));
    int before = maxStreams;
    maxStreams =
        (int)
            Math.min(
                MAX_STREAMS,
                values.getOrDefault(H2Param.MAX_CONCURRENT_STREAMS.getCode(), (long) before));
    answer(FRAMES.createSettingsAck());
    wakeWriters();
    if (maxStreams > before) {
      onMoreStreams.run();
    }
  }

  @Override
  public void onPing(ByteBuffer payload) throws IOException {
    answer(FRAMES.createPingAck(payload));
  }

  @Override
  public void onGoAway(int lastStream, int errorCode) {
    draining = true;
    goAway = ", after a GOAWAY with " + name(errorCode);
    for (StreamState stream : List.copyOf(open.values())) {
      if (stream.id() > lastStream) {
        open.remove(stream.id());
        stream.fail(
            unprocessed(stream, "the server left the request unprocessed" + goAway, errorCode));
      }
    }
    wakeWriters();
  }

  @Override
  public void onWindowUpdate(int id, int increment) throws IOException {
    if (id == 0) {
      sendWindow += increment;
      FrameReader.require(sendWindow <= Integer.MAX_VALUE, "a window above 2 GiB");
      wakeWriters();
      return;
    }
    StreamState stream = find(id);
    if (stream != null) {
      stream.changeSendWindow(increment);
      stream.changed().signalAll();
    }
  }

  private interface Event {
    void applyTo(StreamState stream) throws ProtocolException;
  }

  /** A malformed response fails its own stream alone. */
  private void deliver(int id, Event event) throws IOException {
    StreamState stream = find(id);
    if (stream == null) {
      return;
    }
    try {
      event.applyTo(stream);
      if (stream.isClosed()) {
        open.remove(id);
      }
    } catch (ProtocolException malformed) {
      reset(stream, H2Error.PROTOCOL_ERROR);
      stream.fail(malformed);
    }
  }

  /** Returns null for a stream that has been closed, whose late frames are dropped. */
  private @Nullable StreamState find(int id) throws IOException {
    FrameReader.require(id % 2 == 1 && id < nextId, "a frame on a stream that was never opened");
    return open.get(id);
  }

  private void sent(StreamState stream, boolean endStream) {
    if (endStream) {
      stream.endRequest();
      if (stream.isClosed()) {
        open.remove(stream.id());
      }
    }
  }

  private void answer(RawFrame frame) throws IOException {
    FrameReader.require(
        writer.unsent() < MAX_UNSENT, "a flood of frames whose answers it does not read");
    writer.add(frame);
  }

  /** A server that has begun to answer has processed the request, whatever it says now. */
  private static IOException unprocessed(StreamState stream, String message, int errorCode) {
    return stream.head() == null
        ? new NotProcessedException(message, needsHttp1(errorCode))
        : new SocketException(message);
  }

  private static boolean needsHttp1(int errorCode) {
    return errorCode == H2Error.HTTP_1_1_REQUIRED.getCode();
  }

  private static String name(int errorCode) {
    return Objects.toString(H2Error.getByCode(errorCode), "error " + errorCode);
  }
}
