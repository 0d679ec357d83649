package dev.cistern.http;

import javax.net.ssl.SSLSession;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.jspecify.annotations.Nullable;

/** One response, with the redirect or challenge that came before it. */
record Response(
    Request request,
    Route route,
    ClassicHttpResponse head,
    ResponseBody body,
    @Nullable SSLSession session,
    @Nullable Response previous) {
  int status() {
    return head.getCode();
  }

  Response after(@Nullable Response earlier) {
    return earlier == null ? this : new Response(request, route, head, body, session, earlier);
  }

  @Override
  public String toString() {
    return request + ": " + status();
  }
}
