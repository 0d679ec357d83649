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
import dev.cistern.internal.util.Nanos;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.net.SocketTimeoutException;
import java.util.List;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.hc.core5.http.ClassicHttpRequest;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http.HttpEntity;
import org.apache.hc.core5.http.HttpException;
import org.apache.hc.core5.http.impl.DefaultConnectionReuseStrategy;
import org.apache.hc.core5.http.impl.DefaultContentLengthStrategy;
import org.apache.hc.core5.http.impl.io.ChunkedInputStream;
import org.apache.hc.core5.http.message.BasicClassicHttpRequest;
import org.apache.hc.core5.http.message.MessageSupport;
import org.apache.hc.core5.http.protocol.HttpCoreContext;
import org.jspecify.annotations.Nullable;

/** One request and its response's headers, on a connection that the call holds. */
public final class Http1Exchange {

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
    HttpEntity entity = request.entity();
    long bodyLength = entity == null ? 0 : entity.isChunked() ? -1 : entity.getContentLength();
    ClassicHttpRequest sent = head(bodyLength);
    call.sending();
    ClassicHttpResponse head = send(sent, bodyLength);
    if (head == null) {
      call.progress().enter(Phase.RESPONSE_HEADERS);
      head = codec.readHead(false);
    }
    dropRepeatedLength(head);
    long length;
    try {
      length =
          MessageSupport.canResponseHaveBody(request.method(), head)
              ? DefaultContentLengthStrategy.INSTANCE.determineLength(head)
              : 0;
    } catch (HttpException e) {
      throw Http1Codec.malformed(e);
    }
    boolean reusable = isReusable(sent, head);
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

  /** Returns null, or the response if the server gave it without taking the whole request. */
  private @Nullable ClassicHttpResponse send(ClassicHttpRequest sent, long length)
      throws IOException {
    HttpEntity entity = request.entity();
    try {
      codec.writeHead(sent);
      if (entity != null && length != 0) {
        if ("100-continue".equalsIgnoreCase(request.header("Expect"))) {
          ClassicHttpResponse answer = awaitContinue();
          if (answer != null && answer.getCode() != 100) {
            return answer;
          }
        }
        codec.writeBody(entity, length);
      }
      codec.flush();
      sentWhole = true;
      return null;
    } catch (IOException failure) {
      if (entity == null || !codec.hasWriteFailed() || failure instanceof InterruptedIOException) {
        throw failure;
      }
      // A server that refuses an upload says why, and then closes.
      try {
        return codec.readHead(false);
      } catch (IOException noAnswer) {
        throw failure;
      }
    }
  }

  private @Nullable ClassicHttpResponse awaitContinue() throws IOException {
    codec.flush();
    long silence = call.limits().silence();
    carrier.limit(call.expiry(), Math.min(CONTINUE_WAIT, silence));
    try {
      codec.awaitInput();
    } catch (SocketTimeoutException silent) {
      return null;
    } finally {
      carrier.limit(call.expiry(), silence);
    }
    return codec.readHead(true);
  }

  private ClassicHttpRequest head(long bodyLength) {
    String method = request.method();
    String target = route.isRelayed() ? request.origin() + request.target() : request.target();
    ClassicHttpRequest head = new BasicClassicHttpRequest(method, null, null, target);
    if (request.header("Host") == null) {
      head.addHeader("Host", request.origin().authority());
    }
    for (Header header : request.headers()) {
      String name = header.getName();
      if (!name.equalsIgnoreCase("Content-Length")
          && !name.equalsIgnoreCase("Transfer-Encoding")
          && !name.equalsIgnoreCase(Headers.PROXY_AUTHORIZATION)) {
        head.addHeader(header);
      }
    }
    addIfAbsent(head, "User-Agent", Headers.USER_AGENT);
    if (route.isRelayed()) {
      addIfAbsent(head, Headers.PROXY_AUTHORIZATION, route.proxyLogin());
    }
    HttpEntity entity = request.entity();
    if (entity != null) {
      addIfAbsent(head, "Content-Type", entity.getContentType());
      addIfAbsent(head, "Content-Encoding", entity.getContentEncoding());
    }
    if (bodyLength < 0) {
      head.addHeader("Transfer-Encoding", "chunked");
    } else if (bodyLength > 0
        || method.equals("POST")
        || method.equals("PUT")
        || method.equals("PATCH")) {
      head.addHeader("Content-Length", Long.toString(bodyLength));
    }
    return head;
  }

  private boolean isReusable(ClassicHttpRequest sent, ClassicHttpResponse head) {
    // With both, the server and something before it may disagree on where the body ends.
    boolean ambiguous =
        head.containsHeader("Transfer-Encoding") && head.containsHeader("Content-Length");
    return sentWhole
        && !ambiguous
        && !request.method().equals("CONNECT")
        && !bindsIdentity(request.header("Authorization"))
        && DefaultConnectionReuseStrategy.INSTANCE.keepAlive(sent, head, HttpCoreContext.create());
  }

  /** Gateways repeat the header, which leaves no doubt about the length. */
  private static void dropRepeatedLength(ClassicHttpResponse head) {
    if (head.countHeaders("Content-Length") > 1) {
      Header[] lengths = head.getHeaders("Content-Length");
      if (Stream.of(lengths).map(Header::getValue).distinct().count() == 1) {
        head.removeHeaders("Content-Length");
        head.addHeader(lengths[0]);
      }
    }
  }

  private static boolean promisesToStayOpen(ClassicHttpResponse head) {
    return Stream.of(head.getFirstHeader("Connection"), head.getFirstHeader("Proxy-Connection"))
        .anyMatch(header -> header != null && header.getValue().equalsIgnoreCase("keep-alive"));
  }

  /** These schemes log in the connection, so the next caller on it would be this one. */
  private static boolean bindsIdentity(@Nullable String authorization) {
    return authorization != null
        && (authorization.regionMatches(true, 0, "NTLM ", 0, 5)
            || authorization.regionMatches(true, 0, "Negotiate ", 0, 10));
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

  private static void addIfAbsent(ClassicHttpRequest head, String name, @Nullable String value) {
    if (value != null && !head.containsHeader(name)) {
      head.addHeader(name, value);
    }
  }
}
