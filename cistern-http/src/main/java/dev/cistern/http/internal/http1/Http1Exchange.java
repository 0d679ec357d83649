package dev.cistern.http.internal.http1;

import dev.cistern.http.Phase;
import dev.cistern.http.internal.call.BodySource;
import dev.cistern.http.internal.call.Carrier;
import dev.cistern.http.internal.call.Headers;
import dev.cistern.http.internal.call.HttpCall;
import dev.cistern.http.internal.call.Request;
import dev.cistern.http.internal.call.Response;
import dev.cistern.http.internal.call.ResponseBody;
import dev.cistern.http.internal.call.Route;
import dev.cistern.http.internal.socket.DeadlineSocket;
import dev.cistern.http.internal.socket.DeadlineSocket.Verdict;
import dev.cistern.internal.util.Nanos;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.UncheckedIOException;
import java.net.ProtocolException;
import java.net.SocketTimeoutException;
import java.util.List;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.hc.core5.http.ClassicHttpRequest;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.ContentLengthStrategy;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http.HttpEntity;
import org.apache.hc.core5.http.impl.DefaultConnectionReuseStrategy;
import org.apache.hc.core5.http.impl.io.ChunkedInputStream;
import org.apache.hc.core5.http.message.BasicClassicHttpRequest;
import org.apache.hc.core5.http.message.MessageSupport;
import org.apache.hc.core5.http.protocol.HttpCoreContext;
import org.jspecify.annotations.Nullable;

/** One request and its response's headers, on a connection that the call holds. */
public final class Http1Exchange implements DeadlineSocket.WriteObserver {

  /** Servers that do not know "Expect" never answer it. */
  private static final long CONTINUE_WAIT = Nanos.SECOND;

  private static final Pattern TIMEOUT = Pattern.compile("(?i)\\btimeout *= *\"?(\\d{1,9})\\b");

  private final HttpCall call;
  private final Carrier carrier;
  private final Http1Connection connection;
  private final Request request;
  private final Route route;
  private final Http1Codec codec;
  private boolean sentWhole;
  private @Nullable ClassicHttpResponse early;

  public Http1Exchange(
      HttpCall call, Carrier carrier, Http1Connection connection, Request request, Route route) {
    this.call = call;
    this.carrier = carrier;
    this.connection = connection;
    this.request = request;
    this.route = route;
    this.codec = connection.codec();
  }

  public Response run() throws IOException {
    ClassicHttpRequest sent = head();
    call.progress().enter(Phase.UPLOAD);
    connection.socket().observe(this);
    try {
      send(sent);
    } finally {
      connection.socket().observe(null);
    }
    ClassicHttpResponse head = early;
    if (head == null) {
      call.progress().enter(Phase.RESPONSE_HEADERS);
      head = codec.readHead(false);
    }
    // With two framings, the server and something before it may disagree on where the body ends.
    int codings = countChunkedCodings(head);
    boolean ambiguous = codings > 1 || (codings != 0 && head.containsHeader("Content-Length"));
    long length = length(head, codings);
    boolean reusable = !ambiguous && isReusable(sent, head);
    connection.answered(keepAlive(head), !route.isRelayed() || promisesToStayOpen(head));
    call.progress().enter(Phase.RESPONSE_BODY);
    InputStream content = codec.body(length);
    Supplier<List<Header>> trailers =
        () ->
            content instanceof ChunkedInputStream chunks ? List.of(chunks.getFooters()) : List.of();
    ResponseBody body =
        ResponseBody.open(call, carrier, new BodySource(content, length, trailers, reusable));
    return new Response(request, route, head, body, connection.session(), null);
  }

  @Override
  public void beforeWrite() throws IOException {
    if (!call.isAttemptSent()) {
      call.markSent();
    }
  }

  /** A server that refuses an upload may say so and stop reading, without closing. */
  @Override
  public Verdict onInput() throws IOException {
    // The input may be only TLS's own, such as a session ticket.
    while (hasInput(0)) {
      ClassicHttpResponse head = codec.readAnyHead();
      if (head.getCode() >= 300) {
        early = head;
        codec.stopWriting();
        return Verdict.DROP;
      } else if (head.getCode() >= 200) {
        early = head;
        return Verdict.FINISH;
      }
    }
    return Verdict.KEEP_WATCHING;
  }

  /** Sets {@link #early} if the server answers before it has taken the whole request. */
  private void send(ClassicHttpRequest sent) throws IOException {
    HttpEntity entity = request.entity();
    long length = request.bodyLength();
    try {
      codec.writeHead(sent);
      if (entity != null && length != 0) {
        if (request.expectsContinue() && !awaitContinue()) {
          return;
        }
        codec.writeBody(entity, length);
      }
      codec.flush();
      sentWhole = true;
    } catch (IOException | UncheckedIOException failure) {
      if (entity == null || !codec.hasWriteFailed() || failure instanceof InterruptedIOException) {
        throw failure;
      }
      // A server that refuses an upload says why, and then closes.
      try {
        early = early != null ? early : codec.readHead(false);
      } catch (IOException noAnswer) {
        throw failure;
      }
    }
  }

  /** Returns whether to send the body. */
  private boolean awaitContinue() throws IOException {
    codec.flush();
    ClassicHttpResponse answer =
        early == null && hasInput(CONTINUE_WAIT) ? codec.readHead(true) : null;
    if (answer != null && answer.getCode() != 100) {
      early = answer;
    }
    return early == null;
  }

  private boolean hasInput(long wait) throws IOException {
    long silence = call.limits().silence();
    carrier.limit(call.expiry(), Math.min(wait, silence));
    try {
      codec.awaitInput();
      return true;
    } catch (SocketTimeoutException silent) {
      return false;
    } finally {
      carrier.limit(call.expiry(), silence);
    }
  }

  private ClassicHttpRequest head() {
    String target = route.isRelayed() ? request.origin() + request.target() : request.target();
    ClassicHttpRequest head = new BasicClassicHttpRequest(request.method(), null, null, target);
    head.setHeaders(Headers.toSend(request).getHeaders());
    if (route.isRelayed() && route.proxyLogin() != null) {
      head.addHeader(Headers.PROXY_AUTHORIZATION, route.proxyLogin());
    }
    if (request.bodyLength() < 0) {
      head.addHeader("Transfer-Encoding", "chunked");
    }
    return head;
  }

  /** Returns the body's length as {@link ContentLengthStrategy} gives it. */
  private long length(ClassicHttpResponse head, int codings) throws ProtocolException {
    if (!MessageSupport.canResponseHaveBody(request.method(), head)) {
      return 0;
    } else if (codings < 0) {
      throw new ProtocolException("the response has a Transfer-Encoding other than chunked");
    } else if (codings > 0) {
      return ContentLengthStrategy.CHUNKED;
    }
    long length = Headers.contentLength(head);
    if (length >= 0 && head.countHeaders("Content-Length") > 1) {
      head.removeHeaders("Content-Length");
      head.addHeader("Content-Length", length);
    }
    return length < 0 ? ContentLengthStrategy.UNDEFINED : length;
  }

  /** A service that forwards its upstream's headers names it twice. Returns -1 for any other. */
  private static int countChunkedCodings(ClassicHttpResponse head) {
    int count = 0;
    for (Header header : head.getHeaders("Transfer-Encoding")) {
      for (String coding : header.getValue().split(",", -1)) {
        if (coding.strip().equalsIgnoreCase("chunked")) {
          count++;
        } else if (!coding.isBlank() || count == 0) {
          return -1;
        }
      }
    }
    return count;
  }

  private boolean isReusable(ClassicHttpRequest sent, ClassicHttpResponse head) {
    return sentWhole
        && !request.method().equals("CONNECT")
        && !request.logsInConnection()
        && DefaultConnectionReuseStrategy.INSTANCE.keepAlive(sent, head, HttpCoreContext.create());
  }

  private static boolean promisesToStayOpen(ClassicHttpResponse head) {
    return Stream.of(head.getFirstHeader("Connection"), head.getFirstHeader("Proxy-Connection"))
        .anyMatch(header -> header != null && header.getValue().equalsIgnoreCase("keep-alive"));
  }

  /** Stops short of the server's hint, so that no request crosses the server's close. */
  private static long keepAlive(ClassicHttpResponse head) {
    Header hint = head.getFirstHeader("Keep-Alive");
    if (hint == null) {
      return Nanos.FOREVER;
    }
    Matcher timeout = TIMEOUT.matcher(hint.getValue());
    if (!timeout.find()) {
      return Nanos.FOREVER;
    }
    long millis = 1000 * Long.parseLong(timeout.group(1));
    return Nanos.MILLI * (millis - Math.min(1000, millis / 4));
  }
}
