package dev.cistern.internal.monitor;

import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.MDC;

/** Finds the id of the distributed trace that this thread is inside, without a tracing library. */
public final class TraceIds {
  private static volatile Supplier<@Nullable String> source = () -> null;

  private TraceIds() {}

  /** Asks this before the logging context. It returns null outside a trace. */
  public static void setSource(Supplier<@Nullable String> source) {
    TraceIds.source = source;
  }

  public static @Nullable String current() {
    try {
      String id = source.get();
      // The keys of Micrometer Tracing and of OpenTelemetry.
      id = id == null ? MDC.get("traceId") : id;
      return id == null ? MDC.get("trace_id") : id;
    } catch (RuntimeException | LinkageError e) {
      return null; // A broken tracer must not fail a borrow.
    }
  }
}
