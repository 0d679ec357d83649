package dev.cistern.http.internal.exec;

import java.net.http.HttpClient.Redirect;

/** What one call may choose apart from its time limits. */
public record CallOptions(Redirect redirects, int maxRedirects, boolean http2) {
  public static final int DEFAULT_MAX_REDIRECTS = 20;
}
