package dev.cistern.opentelemetry;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.cistern.Deadline;
import dev.cistern.jdbc.CisternDataSource;
import io.opentelemetry.api.GlobalOpenTelemetry;
import io.opentelemetry.api.trace.Span;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import javax.sql.DataSource;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Runs both pools in one JVM under the real agent, which exports to the console. */
@Tag("wide")
class AgentTest {
  @ParameterizedTest
  @ValueSource(strings = {"", "database"})
  void publishesWhatTheAgentDoesForHikari(String optIn) throws Exception {
    Process process =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin/java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-javaagent:target/dependency/opentelemetry-javaagent.jar",
                "-Dotel.semconv-stability.opt-in=" + optIn,
                "-Dotel.traces.exporter=logging-otlp",
                "-Dotel.metrics.exporter=logging-otlp",
                "-Dotel.logs.exporter=none",
                // So that it asks no cloud's metadata service, whatever its defaults become.
                "-Dotel.resource.providers.aws.enabled=false",
                "-Dotel.resource.providers.azure.enabled=false",
                "-Dotel.resource.providers.gcp.enabled=false",
                "-cp",
                System.getProperty("java.class.path"),
                Service.class.getName())
            .redirectErrorStream(true)
            .start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.waitFor()).as(output).isZero();

    assertThat(series(output, "hikari")).as(output).hasSizeGreaterThan(6);
    assertThat(series(output, "cistern")).containsAll(series(output, "hikari"));
    assertThat(output)
        .contains("\"cistern.deadline.expired\"", "the holder has the trace id: true");
  }

  /** Returns each series of a pool as its name, its unit, its pool and its state. */
  private static Set<String> series(String output, String pool) {
    Set<String> found = new TreeSet<>();
    for (String line : output.lines().filter(each -> each.contains("scopeMetrics")).toList()) {
      JsonNode export = new JsonMapper().readTree(line.substring(line.indexOf('{')));
      for (JsonNode metrics : export.findValues("metrics")) {
        for (JsonNode metric : metrics) {
          for (JsonNode point : metric.findValue("dataPoints")) {
            String attributes =
                point
                    .path("attributes")
                    .valueStream()
                    .map(JsonNode::toString)
                    .filter(pair -> pair.matches(".*(pool.name|state)\".*"))
                    .toList()
                    .toString();
            if (attributes.contains('"' + pool + '"')) {
              found.add(
                  metric.get("name") + " " + metric.get("unit") + attributes.replace(pool, "pool"));
            }
          }
        }
      }
    }
    return found;
  }

  static final class Service {
    public static void main(String[] arguments) throws SQLException {
      CisternTelemetry.install(GlobalOpenTelemetry.get());
      HikariDataSource hikari = new HikariDataSource();
      hikari.setJdbcUrl("jdbc:h2:mem:");
      hikari.setPoolName("hikari");
      CisternDataSource cistern = new CisternDataSource();
      cistern.setJdbcUrl("jdbc:h2:mem:");
      cistern.setPoolName("cistern");
      cistern.setMaximumPoolSize(1);
      for (DataSource pool : List.<DataSource>of(hikari, cistern)) {
        pool.getConnection().close();
      }

      Span span = GlobalOpenTelemetry.getTracer("test").spanBuilder("request").startSpan();
      try (var current = span.makeCurrent();
          Connection only = cistern.getConnection()) {
        String trace = cistern.holders().get(0).traceId().orElseThrow();
        System.out.println(
            "the holder has the trace id: " + trace.equals(span.getSpanContext().getTraceId()));
        Deadline.after(ofMillis(50)).call(cistern::getConnection).close();
      } catch (SQLException expected) {
        span.end();
      }
    }
  }
}
