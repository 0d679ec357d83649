package dev.cistern.http2.internal;

import dev.cistern.http.Phase;
import dev.cistern.http.internal.call.BodySource;
import dev.cistern.http.internal.call.CallProgress;
import dev.cistern.http.internal.call.HttpCall;
import dev.cistern.http.internal.call.NotProcessedException;
import dev.cistern.http.internal.call.Request;
import dev.cistern.http.internal.call.RequestBodyStream;
import dev.cistern.http.internal.call.Response;
import dev.cistern.http.internal.call.ResponseBody;
import dev.cistern.http.internal.call.Route;
import dev.cistern.http.internal.socket.BulkInputStream;
import dev.cistern.http.internal.spi.MultiplexedStream;
import dev.cistern.internal.util.Nanos;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import javax.net.ssl.SSLSession;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.ContentLengthStrategy;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http.HttpEntity;
import org.jspecify.annotations.Nullable;

/** One request and its response, on one stream. */
final class Http2Exchange implements MultiplexedStream {
  /** Servers that do not know "Expect" never answer it. */
  private static final long CONTINUE_WAIT = Nanos.SECOND;

  /** Answers after which the request may be sent again, to another place or with a login. */
  private static final Set<Integer> TURNED_AWAY = Set.of(307, 308, 401, 429);

  private final Http2Stream stream;
  private final SSLSession session;
  private boolean uploadUnwanted;

  Http2Exchange(Http2Stream stream, SSLSession session) {
    this.stream = stream;
    this.session = session;
  }

  @Override
  public Response exchange(HttpCall call, Request request, Route route) throws IOException {
    HttpEntity entity = request.entity();
    long length = request.bodyLength();
    call.progress().enter(Phase.UPLOAD);
    stream.open(call, request.method(), HeaderBlocks.ofRequest(request), length == 0);
    if (entity != null
        && length != 0
        && !(request.expectsContinue() && stream.isAnsweredWithin(CONTINUE_WAIT))) {
      upload(entity, length);
    }
    call.progress().enter(Phase.RESPONSE_HEADERS);
    ClassicHttpResponse head = stream.awaitHead();
    call.progress().enter(Phase.RESPONSE_BODY);
    // A stream is never used again, so closing its body early need not drain it.
    BodySource source =
        new BodySource(
            new Download(),
            stream.length() < 0 ? ContentLengthStrategy.UNDEFINED : stream.length(),
            stream::trailers,
            /* reusable= */ false);
    return new Response(request, route, head, ResponseBody.open(call, this, source), session, null);
  }

  @Override
  public void assign(@Nullable CallProgress call) {}

  @Override
  public void limit(long expiry, long silence) {
    stream.limit(expiry, silence);
  }

  @Override
  public void abort() {
    stream.abort();
  }

  private void upload(HttpEntity entity, long length) throws IOException {
    RequestBodyStream body = new RequestBodyStream(new Upload(entity, length), length);
    try {
      entity.writeTo(body);
      body.finish();
    } catch (IOException | UncheckedIOException e) {
      if (!uploadUnwanted) {
        throw e;
      }
    }
  }

  private final class Download extends BulkInputStream {
    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
      return stream.read(bytes, offset, length);
    }

    @Override
    public int available() {
      return stream.available();
    }
  }

  /** Cuts the body into frames, and keeps the last back to go with the stream's end. */
  private final class Upload extends OutputStream {
    private final HttpEntity entity;
    private final ByteBuffer frame;

    Upload(HttpEntity entity, long length) {
      this.entity = entity;
      this.frame =
          ByteBuffer.allocate(
              (int) (length < 0 ? FrameWriter.MAX_FRAME : Math.min(length, FrameWriter.MAX_FRAME)));
    }

    @Override
    public void write(int value) throws IOException {
      write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
      for (int done = 0; done < length; ) {
        if (!frame.hasRemaining()) {
          send(false);
        }
        int count = Math.min(length - done, frame.remaining());
        frame.put(bytes, offset + done, count);
        done += count;
      }
    }

    @Override
    public void flush() throws IOException {
      if (frame.position() > 0) {
        send(false);
      } else {
        stream.flush();
      }
    }

    @Override
    public void close() throws IOException {
      var given = entity.getTrailers();
      List<Header> trailers = new ArrayList<>();
      HeaderBlocks.addFields(
          given == null ? List.of() : Objects.requireNonNullElse(given.get(), List.of()), trailers);
      send(trailers.isEmpty());
      if (!trailers.isEmpty()) {
        stream.writeTrailers(trailers);
      }
    }

    private void send(boolean last) throws IOException {
      try {
        uploadUnwanted = !stream.write(frame.flip(), last);
      } finally {
        frame.clear();
      }
      if (uploadUnwanted) {
        String message = "The server has answered, and takes no more of the request.";
        throw TURNED_AWAY.contains(stream.awaitHead().getCode())
            ? new NotProcessedException(message, false)
            : new IOException(message);
      }
    }
  }
}
