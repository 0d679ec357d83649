package dev.cistern.http.internal.call;

/** A call met more redirects than it may follow. */
public final class TooManyRedirectsException extends java.net.ProtocolException {
  private static final long serialVersionUID = 1L;

  public TooManyRedirectsException(int limit) {
    super("too many redirects: the limit is " + limit);
  }
}
