package dev.cistern.opentelemetry;

import dev.cistern.Monitored;
import dev.cistern.PoolListener;
import dev.cistern.Pools;
import dev.cistern.Registration;
import dev.cistern.Scope;
import dev.cistern.internal.monitor.TraceIds;
import dev.cistern.opentelemetry.internal.DatabaseInstruments;
import dev.cistern.opentelemetry.internal.PoolGauges;
import dev.cistern.opentelemetry.internal.SpanEvents;
import io.opentelemetry.api.OpenTelemetry;
import io.opentelemetry.api.metrics.Meter;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import javax.sql.DataSource;

/**
 * Reports every present and future pool to OpenTelemetry: the pool metrics of its semantic
 * conventions, and waits, refusals and expired deadlines as events of the current span. Holders
 * then carry their trace id. The Spring Boot starter installs it; elsewhere, under the Java agent:
 *
 * <pre>{@code
 * CisternTelemetry.install(GlobalOpenTelemetry.get());
 * }</pre>
 *
 * <p>Like the agent, it picks the database metrics' names by {@code otel.semconv-stability.opt-in}.
 */
public final class CisternTelemetry implements AutoCloseable {
  private final Scope installed = new Scope();
  private final List<DatabaseInstruments> databases;

  // Guarded by this.
  private final Map<Monitored, List<Registration>> listeners = new WeakHashMap<>();
  private boolean closed;

  private CisternTelemetry(Meter meter) {
    databases = DatabaseInstruments.chosen(meter);
    databases.forEach(names -> names.observe(new PoolGauges(meter, installed)));
    new PoolGauges(meter, installed).observeHttpClients();
  }

  /** Starts reporting, until the result is closed. It starts no pool, and keeps none alive. */
  public static CisternTelemetry install(OpenTelemetry openTelemetry) {
    CisternTelemetry telemetry = new CisternTelemetry(openTelemetry.getMeter("dev.cistern"));
    TraceIds.setSource(SpanEvents::currentTraceId);
    telemetry.installed.defer(Pools.watch(telemetry::follow)::cancel);
    return telemetry;
  }

  private synchronized void follow(Monitored pool) {
    if (!closed && !listeners.containsKey(pool)) {
      List<PoolListener> wanted = new ArrayList<>(List.of(new SpanEvents(pool.name())));
      if (pool instanceof DataSource) {
        databases.forEach(instruments -> wanted.add(instruments.listener(pool.name())));
      }
      listeners.put(pool, wanted.stream().map(pool::addListener).toList());
    }
  }

  /** Stops reporting. */
  @Override
  public void close() {
    installed.close();
    synchronized (this) {
      closed = true;
      listeners.values().forEach(each -> each.forEach(Registration::cancel));
      listeners.clear();
    }
  }
}
