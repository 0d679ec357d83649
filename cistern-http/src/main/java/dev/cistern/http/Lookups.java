package dev.cistern.http;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.cistern.http.socket.Literals;
import java.io.IOException;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadPoolExecutor;
import org.jspecify.annotations.Nullable;

/**
 * Resolves names on other threads, because a lookup cannot be stopped and its caller must be. A
 * name has one lookup at a time, so a stuck name takes up one thread however many callers want it.
 */
final class Lookups {
  private static final int MAX_THREADS = 64;
  private static final int MAX_QUEUED = 4096;

  private final Resolver resolver;
  private final Map<String, CompletableFuture<List<InetAddress>>> running =
      new ConcurrentHashMap<>();
  private final ThreadPoolExecutor threads =
      new ThreadPoolExecutor(
          MAX_THREADS,
          MAX_THREADS,
          Workers.IDLE_SECONDS,
          SECONDS,
          new LinkedBlockingQueue<>(MAX_QUEUED),
          Workers.factory("cistern-http-dns-"));

  Lookups(Resolver resolver) {
    this.resolver = resolver;
    threads.allowCoreThreadTimeOut(true);
  }

  List<InetAddress> resolve(Call call, String host) throws IOException {
    InetAddress literal = Literals.parse(host);
    if (literal != null) {
      return List.of(literal);
    }
    call.progress().enter(Phase.DNS);
    CompletableFuture<List<InetAddress>> fresh = new CompletableFuture<>();
    CompletableFuture<List<InetAddress>> shared = running.putIfAbsent(host, fresh);
    if (shared == null) {
      try {
        threads.execute(() -> lookUp(host, fresh));
      } catch (RejectedExecutionException full) {
        running.remove(host);
        fresh.completeExceptionally(unknown(host + ": too many lookups are stuck", full));
      }
    }
    return call.await(shared == null ? fresh : shared, call.limits().silence());
  }

  void close() {
    threads.shutdown();
  }

  private void lookUp(String host, CompletableFuture<List<InetAddress>> result) {
    List<InetAddress> addresses = List.of();
    Throwable failure = null;
    try {
      addresses = List.of(resolver.resolve(host));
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
