import org.jspecify.annotations.NullMarked;

/** OpenTelemetry metrics and span events for every pool. */
@NullMarked
@SuppressWarnings({"requires-automatic", "requires-transitive-automatic"}) // OpenTelemetry's jars.
module dev.cistern.opentelemetry {
  requires transitive dev.cistern;
  requires transitive io.opentelemetry.api;
  requires io.opentelemetry.context;
  requires java.net.http;
  requires java.sql;

  exports dev.cistern.opentelemetry;
}
