package dev.cistern.opentelemetry.internal;

import static dev.cistern.opentelemetry.internal.PoolGauges.with;

import dev.cistern.PoolListener;
import dev.cistern.PoolStats;
import io.opentelemetry.api.common.Attributes;
import io.opentelemetry.api.metrics.DoubleHistogram;
import io.opentelemetry.api.metrics.LongCounter;
import io.opentelemetry.api.metrics.Meter;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.ToIntFunction;
import javax.sql.DataSource;

/** The database pool metrics, in either the current conventions or the agent's older default. */
public final class DatabaseInstruments {
  private static final List<Double> SECONDS =
      List.of(0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1.0, 5.0, 10.0);

  private final boolean current;
  private final String prefix;
  private final String poolKey;
  private final DoubleHistogram waits;
  private final DoubleHistogram holds;
  private final DoubleHistogram creates;
  private final LongCounter timeouts;

  private DatabaseInstruments(Meter meter, boolean current) {
    this.current = current;
    prefix = current ? "db.client.connection." : "db.client.connections.";
    poolKey = current ? prefix + "pool.name" : "pool.name";
    waits = histogram(meter, "wait_time");
    holds = histogram(meter, "use_time");
    creates = histogram(meter, "create_time");
    timeouts = meter.counterBuilder(prefix + "timeouts").setUnit(unit("timeout")).build();
  }

  /** Returns the set that {@code otel.semconv-stability.opt-in} asks for, or both. */
  public static List<DatabaseInstruments> chosen(Meter meter) {
    String optIn =
        System.getProperty(
            "otel.semconv-stability.opt-in",
            System.getenv().getOrDefault("OTEL_SEMCONV_STABILITY_OPT_IN", ""));
    List<String> asked = List.of(optIn.strip().split("\\s*,\\s*"));
    return asked.contains("database/dup")
        ? List.of(new DatabaseInstruments(meter, false), new DatabaseInstruments(meter, true))
        : List.of(new DatabaseInstruments(meter, asked.contains("database")));
  }

  public void observe(PoolGauges gauges) {
    String state = current ? prefix + "state" : "state";
    gauges.observe(
        DataSource.class,
        poolKey,
        prefix + (current ? "count" : "usage"),
        unit("connection"),
        Map.of(with(state, "used"), PoolStats::inUse, with(state, "idle"), PoolStats::idle));
    observe(gauges, "max", "connection", PoolStats::maxSize);
    if (current) {
      // The name that newer agents give to the same value.
      observe(gauges, "limit", "connection", PoolStats::maxSize);
    }
    observe(gauges, "idle.min", "connection", PoolStats::minIdle);
    observe(gauges, "pending_requests", "request", PoolStats::waiting);
  }

  private void observe(PoolGauges gauges, String name, String of, ToIntFunction<PoolStats> count) {
    gauges.observe(
        DataSource.class, poolKey, prefix + name, unit(of), Map.of(Attributes.empty(), count));
  }

  public PoolListener listener(String pool) {
    Attributes attributes = with(poolKey, pool);
    return new PoolListener() {
      @Override
      public void onBorrow(Borrowed event) {
        waits.record(amount(event.waited()), attributes);
      }

      @Override
      public void onReturn(Returned event) {
        holds.record(amount(event.held()), attributes);
      }

      @Override
      public void onTimeout(TimedOut event) {
        waits.record(amount(event.waited()), attributes);
        timeouts.add(1, attributes);
      }

      @Override
      public void onCreate(Created event) {
        creates.record(amount(event.took()), attributes);
      }
    };
  }

  private DoubleHistogram histogram(Meter meter, String name) {
    var builder = meter.histogramBuilder(prefix + name).setUnit(current ? "s" : "ms");
    return (current ? builder.setExplicitBucketBoundariesAdvice(SECONDS) : builder).build();
  }

  private double amount(Duration time) {
    return time.toNanos() / (current ? 1e9 : 1e6);
  }

  private String unit(String noun) {
    return "{" + noun + (current ? "}" : "s}");
  }
}
