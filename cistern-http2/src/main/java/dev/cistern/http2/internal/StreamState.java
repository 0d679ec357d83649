package dev.cistern.http2.internal;

import dev.cistern.http.internal.call.Headers;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.locks.Condition;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http.message.MessageSupport;
import org.jspecify.annotations.Nullable;

/**
 * What has been sent and received on one stream. A response is whole only once the server has ended
 * the stream at the length that it announced. Needs the connection's lock.
 */
final class StreamState {
  private final Condition changed;
  private final ReceiveBuffer body = new ReceiveBuffer();
  private int id;
  private String method = "";
  private long sendWindow;
  private boolean requestEnded;
  private boolean mayContinue;
  private @Nullable ClassicHttpResponse head;
  private volatile List<Header> trailers = List.of();
  private int headerBytes;
  private long length = -1;
  private long received;
  private boolean responseEnded;
  private @Nullable IOException failure;

  StreamState(Condition changed) {
    this.changed = changed;
  }

  Condition changed() {
    return changed;
  }

  void opened(int streamId, String requestMethod, long window) {
    id = streamId;
    method = requestMethod;
    sendWindow = window;
  }

  /** Returns 0 until it is opened. */
  int id() {
    return id;
  }

  long sendWindow() {
    return sendWindow;
  }

  void changeSendWindow(long by) {
    sendWindow += by;
  }

  void endRequest() {
    requestEnded = true;
  }

  /** Returns whether neither side has more to send. */
  boolean isClosed() {
    return requestEnded && responseEnded;
  }

  /** Returns whether the server has said "100 Continue", or given its answer. */
  boolean hasHeardFromServer() {
    return mayContinue || head != null;
  }

  /** Returns whether the server has answered, and wants no more of the request. */
  boolean isUploadUnwanted() {
    return head != null && (head.getCode() >= 300 || requestEnded);
  }

  @Nullable ClassicHttpResponse head() {
    return head;
  }

  /** Returns the size of the headers so far, with those of interim responses. */
  int headerBytes() {
    return headerBytes;
  }

  List<Header> trailers() {
    return trailers;
  }

  ReceiveBuffer body() {
    return body;
  }

  /** Returns the body's length, or -1 if that is not known before it is read. */
  long length() {
    return length;
  }

  boolean isResponseEnded() {
    return responseEnded;
  }

  /** The last bytes of an announced length wait for the stream's end, which may yet bring more. */
  int readable() {
    return received == length && !responseEnded ? Math.max(0, body.size() - 1) : body.size();
  }

  @Nullable IOException failure() {
    return failure;
  }

  /** A response that is whole stays readable, and only the request is cut off. */
  void fail(IOException reason) {
    requestEnded = true;
    if (!responseEnded) {
      abort(reason);
    }
    changed.signalAll();
  }

  void abort(IOException reason) {
    failure = failure == null ? reason : failure;
    body.clear();
    changed.signalAll();
  }

  void onHeaders(@Nullable List<Header> fields, int size, boolean endStream)
      throws ProtocolException {
    headerBytes += size;
    if (fields == null || headerBytes > HeaderBlocks.MAX_BYTES) {
      throw new ProtocolException(HeaderBlocks.limitExceeded());
    } else if (responseEnded || (head != null && !endStream)) {
      throw HeaderBlocks.malformed("headers out of place");
    } else if (head != null) {
      trailers = HeaderBlocks.checked(fields);
    } else {
      onResponse(HeaderBlocks.toResponse(fields), endStream);
    }
    advance(endStream);
  }

  void onData(ByteBuffer content, int frameLength, boolean endStream) throws ProtocolException {
    received += content.remaining();
    if (head == null || responseEnded) {
      throw HeaderBlocks.malformed("data out of place");
    } else if (length >= 0 && received > length) {
      throw HeaderBlocks.malformed("a body longer than its Content-Length");
    } else if (!body.add(content, frameLength)) {
      throw HeaderBlocks.malformed("data beyond the flow-control window");
    }
    advance(endStream);
  }

  private void onResponse(ClassicHttpResponse response, boolean endStream)
      throws ProtocolException {
    if (response.getCode() < 200) {
      mayContinue |= response.getCode() == 100;
      return;
    }
    length =
        MessageSupport.canResponseHaveBody(method, response) ? Headers.contentLength(response) : 0;
    length = length < 0 && endStream ? 0 : length;
    head = response;
  }

  private void advance(boolean endStream) throws ProtocolException {
    if (endStream && head == null) {
      throw HeaderBlocks.malformed("no final response");
    } else if (endStream && received < length) {
      throw new ProtocolException(
          "the response body ended after %d of the %d bytes it announced"
              .formatted(received, length));
    }
    responseEnded = endStream;
    changed.signalAll();
  }
}
