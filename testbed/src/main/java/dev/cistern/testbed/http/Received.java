package dev.cistern.testbed.http;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A request as a {@link ScriptedServer} got it. Header names are in lower case. */
public record Received(
    int connection, String method, String target, Map<String, String> headers, String body) {
  public @Nullable String header(String lowerCaseName) {
    return headers.get(lowerCaseName);
  }
}
