package dev.cistern.http.internal.call;

import javax.net.ssl.SSLSession;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.jspecify.annotations.Nullable;

/** One response, with the redirect or challenge that came before it. */
public record Response(
    Request request,
    Route route,
    ClassicHttpResponse head,
    ResponseBody body,
    @Nullable SSLSession session,
    @Nullable Response previous) {
  public int status() {
    return head.getCode();
  }

  public Response after(@Nullable Response earlier) {
    return earlier == null ? this : new Response(request, route, head, body, session, earlier);
  }

  @Override
  public String toString() {
    return request + ": " + status();
  }
}
