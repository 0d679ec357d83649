package dev.cistern.http.internal.call;

import java.io.IOException;

/** The protocol guarantees that the server has not acted on the request, whatever its method. */
public final class NotProcessedException extends IOException {
  private static final long serialVersionUID = 1L;

  private final boolean needsHttp1;

  public NotProcessedException(String message, boolean needsHttp1) {
    super(message);
    this.needsHttp1 = needsHttp1;
  }

  /** Returns whether the server asked for the request to come over HTTP/1.1. */
  public boolean needsHttp1() {
    return needsHttp1;
  }
}
