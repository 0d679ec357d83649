package dev.cistern.http;

import dev.cistern.http.internal.call.ResponseOrigin;
import dev.cistern.http.internal.jdk.JdkResponse;
import java.net.http.HttpResponse;
import org.apache.hc.core5.http.protocol.HttpContext;

/**
 * Who wrote a response. Without a proxy, or through a tunnel, it is the server. A proxy that relays
 * plain HTTP may answer by itself, and then the headers are the only evidence.
 */
public enum ResponseSource {
  /** The server that was asked, or something of its own in front of it. */
  ORIGIN,
  /** The client's proxy. */
  PROXY,
  /** It cannot be told. */
  UNKNOWN;

  /** Judges a response of {@link CisternHttpClient}. One of another client is {@link #UNKNOWN}. */
  public static ResponseSource of(HttpResponse<?> response) {
    return response instanceof JdkResponse<?> ours
        ? valueOf(ResponseOrigin.of(ours.response()).name())
        : UNKNOWN;
  }

  /** Judges the last response that {@link CisternHttpClient#apache} got with this context. */
  public static ResponseSource of(HttpContext context) {
    return context.getAttribute(ResponseOrigin.ATTRIBUTE) instanceof ResponseOrigin origin
        ? valueOf(origin.name())
        : UNKNOWN;
  }
}
