package dev.cistern.http.internal.http1;

import dev.cistern.http.internal.call.RequestBodyStream;
import dev.cistern.http.internal.socket.BulkInputStream;
import dev.cistern.http.internal.socket.TlsRecordInput;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.ProtocolException;
import java.net.Socket;
import java.net.SocketException;
import org.apache.hc.core5.http.ClassicHttpRequest;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.ContentLengthStrategy;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http.HttpEntity;
import org.apache.hc.core5.http.HttpException;
import org.apache.hc.core5.http.MessageConstraintException;
import org.apache.hc.core5.http.NoHttpResponseException;
import org.apache.hc.core5.http.config.Http1Config;
import org.apache.hc.core5.http.impl.io.ChunkedOutputStream;
import org.apache.hc.core5.http.impl.io.ContentLengthInputStream;
import org.apache.hc.core5.http.impl.io.ContentLengthOutputStream;
import org.apache.hc.core5.http.impl.io.DefaultHttpRequestWriter;
import org.apache.hc.core5.http.impl.io.DefaultHttpResponseParser;
import org.apache.hc.core5.http.impl.io.IdentityInputStream;
import org.apache.hc.core5.http.impl.io.SessionOutputBufferImpl;
import org.jspecify.annotations.Nullable;

/**
 * HTTP/1.1 messages on one connection, written and parsed by Apache HttpComponents.
 *
 * <p>It uses the library's parts rather than its connection class, which finishes a chunked body
 * whose source has failed, and takes headers that were cut short for whole ones. Both pass off part
 * of a message as all of it.
 */
public final class Http1Codec {
  /**
   * The limit on a response's headers, interim responses included. The JDK's client has the same.
   */
  static final int MAX_HEAD_BYTES = 384 * 1024;

  private static final int MAX_LINE = 64 * 1024;
  private static final int MAX_HEADERS = 1000;
  private static final int BUFFER = 8192;
  private static final Http1Config CONFIG =
      Http1Config.custom().setMaxLineLength(MAX_LINE).setMaxHeaderCount(MAX_HEADERS + 1).build();

  /** Trailers are not counted in bytes, so few enough lines that the longest stay small. */
  private static final Http1Config TRAILERS =
      Http1Config.copy(CONFIG).setMaxHeaderCount(32 + 1).build();

  private final InputStream in;
  private final OutputStream out;
  private final @Nullable TlsRecordInput records;
  private final StrictChunkedStream.LineBuffer inBuffer =
      new StrictChunkedStream.LineBuffer(BUFFER, MAX_LINE);
  private final SessionOutputBufferImpl outBuffer = new SessionOutputBufferImpl(BUFFER);
  private final DefaultHttpRequestWriter writer = new DefaultHttpRequestWriter();
  private final DefaultHttpResponseParser parser = new DefaultHttpResponseParser(CONFIG);
  private final HeadInput headInput = new HeadInput();
  private int headBytes;
  private boolean writeFailed;
  private boolean stopped;

  /** Takes the socket, and if that is a TLS session, the bytes under it. */
  public Http1Codec(Socket socket, @Nullable TlsRecordInput records) throws IOException {
    this.records = records;
    in = socket.getInputStream();
    out = new WatchedOutput(socket.getOutputStream());
  }

  public void writeHead(ClassicHttpRequest head) throws IOException {
    headBytes = 0;
    inBuffer.expectChunks(false);
    try {
      writer.write(head, outBuffer, out);
    } catch (HttpException e) {
      throw malformed(e);
    }
  }

  /** Writes a body of the given length, or in chunks if that is negative. */
  void writeBody(HttpEntity entity, long length) throws IOException {
    OutputStream framed =
        length < 0
            ? new ChunkedOutputStream(outBuffer, out, BUFFER, entity.getTrailers())
            : new ContentLengthOutputStream(outBuffer, out, length);
    RequestBodyStream upload = new RequestBodyStream(framed, length);
    entity.writeTo(upload);
    upload.finish();
  }

  public void flush() throws IOException {
    outBuffer.flush(out);
  }

  /** Returns whether the socket, and not a body's source, has failed a write. */
  boolean hasWriteFailed() {
    return writeFailed;
  }

  /** Fails the write under way and all later ones, so that the body's source stops. */
  void stopWriting() {
    stopped = true;
  }

  /** Waits for the first byte of a response. */
  void awaitInput() throws IOException {
    if (!inBuffer.hasBufferedData()) {
      inBuffer.fillBuffer(headInput);
    }
  }

  /** Reads the next final response, or a "100 Continue" if that is wanted. */
  public ClassicHttpResponse readHead(boolean wantContinue) throws IOException {
    while (true) {
      ClassicHttpResponse head = readAnyHead();
      if (head.getCode() >= 200 || (head.getCode() == 100 && wantContinue)) {
        return head;
      }
    }
  }

  /** Reads the next response, interim or final. */
  ClassicHttpResponse readAnyHead() throws IOException {
    ClassicHttpResponse head = parseHead();
    if (head.getCode() == 101) {
      throw new ProtocolException("the server switched protocols, which this client cannot do");
    }
    return head;
  }

  /** Returns the body for a length as {@link ContentLengthStrategy} gives it. Never close it. */
  public InputStream body(long length) {
    inBuffer.expectChunks(length == ContentLengthStrategy.CHUNKED);
    if (length >= 0) {
      return new ContentLengthInputStream(inBuffer, in, length);
    }
    return length == ContentLengthStrategy.CHUNKED
        ? new StrictChunkedStream(inBuffer, in, TRAILERS)
        : new IdentityInputStream(inBuffer, new UntilCloseInput());
  }

  /** Returns whether bytes have been taken off the socket, here or by TLS, and not used. */
  public boolean hasUnreadInput() {
    try {
      return inBuffer.hasBufferedData() || in.available() > 0;
    } catch (IOException broken) {
      return true;
    }
  }

  static ProtocolException malformed(Exception cause) {
    ProtocolException failure = new ProtocolException(cause.getMessage());
    failure.initCause(cause);
    return failure;
  }

  /** Leaves out the line that a parser quotes, which may hold a cookie, a URL or the body. */
  static ProtocolException unparsable(Exception complaint) {
    String fault = String.valueOf(complaint.getMessage()).split("[:;]", 2)[0];
    return new ProtocolException("the response is not valid HTTP (" + fault + ")");
  }

  private ClassicHttpResponse parseHead() throws IOException {
    try {
      ClassicHttpResponse head = parser.parse(inBuffer, headInput);
      for (Header header : head.getHeaders()) {
        // HttpHeaders would trim it, and throw if it is then empty or there twice.
        if (!header.getName().trim().equals(header.getName())) {
          throw new HttpException("Control character in a header's name");
        }
      }
      return head;
    } catch (MessageConstraintException e) {
      throw tooLarge();
    } catch (HttpException | IllegalArgumentException e) {
      throw unparsable(e);
    }
  }

  private static ProtocolException tooLarge() {
    return new ProtocolException(
        "the response headers are over the limit of %d KiB in all, %d KiB a line or %d lines"
            .formatted(MAX_HEAD_BYTES / 1024, MAX_LINE / 1024, MAX_HEADERS));
  }

  private final class HeadInput extends BulkInputStream {

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
      if (headBytes >= MAX_HEAD_BYTES) {
        throw tooLarge();
      }
      int count = in.read(bytes, offset, length);
      if (count < 0) {
        throw new NoHttpResponseException(
            "the connection was closed "
                + (headBytes == 0 ? "with no response" : "amid the headers"));
      }
      headBytes += count;
      return count;
    }
  }

  /** Over TLS, only close_notify tells a body's end from a cut (RFC 9112, section 9.8). */
  private final class UntilCloseInput extends BulkInputStream {

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
      int count = in.read(bytes, offset, length);
      if (count < 0 && records != null && records.hasEnded()) {
        throw new SocketException(
            "the connection was closed without TLS's close_notify, so the body may be cut short."
                + " Have the server send that alert, a Content-Length or chunks");
      }
      return count;
    }

    @Override
    public int available() throws IOException {
      return in.available();
    }
  }

  private final class WatchedOutput extends OutputStream {
    private final OutputStream socket;

    WatchedOutput(OutputStream socket) {
      this.socket = socket;
    }

    @Override
    public void write(int value) throws IOException {
      write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
      try {
        socket.write(bytes, offset, length);
        if (stopped) {
          throw new IOException("The server has answered, and takes no more of the request.");
        }
      } catch (IOException e) {
        writeFailed = true;
        throw e;
      }
    }
  }
}
