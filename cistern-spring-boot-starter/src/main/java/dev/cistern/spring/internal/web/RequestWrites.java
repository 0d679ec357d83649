package dev.cistern.spring.internal.web;

import dev.cistern.Deadline;
import dev.cistern.Pools;
import dev.cistern.Registration;
import dev.cistern.jdbc.CisternDataSource;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Records whether the current thread's request may have changed anything through Cistern. */
final class RequestWrites implements AutoCloseable {
  private static final ThreadLocal<@Nullable RequestWrites> CURRENT = new ThreadLocal<>();
  // For work to which a request has handed its deadline, on another thread.
  private static final Map<Deadline, RequestWrites> BY_DEADLINE = new ConcurrentHashMap<>();
  private static final Set<String> SAFE_METHODS = Set.of("GET", "HEAD", "OPTIONS", "TRACE");

  private static @Nullable Registration watch;

  private final @Nullable Deadline deadline;
  private volatile boolean happened;

  private RequestWrites(@Nullable Deadline deadline) {
    this.deadline = deadline;
  }

  /**
   * Listens to every data source, since a routing one's targets need not be beans. Once is enough
   * for all contexts.
   */
  static synchronized void install() {
    if (watch == null) {
      watch =
          Pools.watch(
              pool -> {
                if (pool instanceof CisternDataSource source) {
                  source.onCommit(RequestWrites::record);
                }
              });
    }
  }

  static boolean isSafe(String httpMethod) {
    return SAFE_METHODS.contains(httpMethod);
  }

  static RequestWrites begin(@Nullable Deadline deadline) {
    RequestWrites writes = new RequestWrites(deadline);
    if (deadline != null) {
      BY_DEADLINE.put(deadline, writes);
    }
    CURRENT.set(writes);
    return writes;
  }

  static void record() {
    RequestWrites writes = CURRENT.get();
    if (writes == null) {
      writes = Deadline.current().map(BY_DEADLINE::get).orElse(null);
    }
    if (writes != null) {
      writes.happened = true;
    }
  }

  boolean happened() {
    return happened;
  }

  @Override
  public void close() {
    CURRENT.remove();
    if (deadline != null) {
      BY_DEADLINE.remove(deadline);
    }
  }
}
