package dev.cistern.http.internal.connection;

import dev.cistern.http.Phase;
import dev.cistern.http.internal.call.ClientConfig;
import dev.cistern.http.internal.call.HttpCall;
import dev.cistern.http.internal.socket.HostNames;
import java.io.IOException;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Resolves names on other threads, because a lookup cannot be stopped and its caller must be. A
 * name has one lookup at a time, so a stuck name takes up one thread however many callers want it.
 */
final class DnsLookups {
  /** How many lookups may go on beyond those that the client's connections can be waiting for. */
  private static final long MAX_STUCK = 256;

  private final ClientConfig config;
  private final Map<String, CompletableFuture<List<InetAddress>>> running =
      new ConcurrentHashMap<>();

  DnsLookups(ClientConfig config) {
    this.config = config;
  }

  List<InetAddress> resolve(HttpCall call, String host) throws IOException {
    InetAddress literal = HostNames.parse(host);
    if (literal != null) {
      return List.of(literal);
    }
    call.progress().enter(Phase.DNS);
    CompletableFuture<List<InetAddress>> fresh = new CompletableFuture<>();
    CompletableFuture<List<InetAddress>> shared = running.putIfAbsent(host, fresh);
    if (shared == null && running.size() > config.maxTotal() + MAX_STUCK) {
      running.remove(host);
      fresh.completeExceptionally(unknown(host + ": too many lookups are stuck", null));
    } else if (shared == null) {
      config.scheduler().execute(() -> lookUp(host, fresh));
    }
    return call.await(shared == null ? fresh : shared, call.limits().silence());
  }

  private void lookUp(String host, CompletableFuture<List<InetAddress>> result) {
    List<InetAddress> addresses = List.of();
    Throwable failure = null;
    try {
      addresses = List.of(config.resolver().resolve(host));
    } catch (Throwable e) {
      failure = e;
    }
    // Before anyone has the answer, so that a later connection never gets this one.
    running.remove(host);
    if (addresses.isEmpty()) {
      String detail = failure == null ? "" : " (" + failure + ")";
      result.completeExceptionally(unknown(host + " has no address" + detail, failure));
    } else {
      result.complete(addresses);
    }
  }

  private static UnknownHostException unknown(String message, @Nullable Throwable cause) {
    UnknownHostException unknown = new UnknownHostException(message);
    unknown.initCause(cause);
    return unknown;
  }
}
