package dev.cistern.micrometer;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.buffer.BufferPool;
import dev.cistern.testbed.Programs;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.json.JsonMapper;

/** The alert rules and the dashboard. */
class MonitoringFilesTest {
  private static final Path FOLDER = Path.of("../monitoring");

  @Test
  void alertsFireWhenTheyShouldAndOnlyThen() throws Exception {
    assertThat(promtool("test", FOLDER.resolve("alerts-test.yml"))).contains("SUCCESS");
  }

  @Test
  void everyDashboardQueryIsValid(@TempDir Path temp) throws Exception {
    JsonMapper json = new JsonMapper();
    List<Map<String, String>> rules = new ArrayList<>();
    for (String query :
        json.readTree(FOLDER.resolve("grafana-dashboard.json")).findValuesAsString("expr")) {
      rules.add(
          Map.of("record", "r" + rules.size(), "expr", query.replace("$__rate_interval", "1m")));
    }
    Path file = temp.resolve("rules.json");
    json.writeValue(file, Map.of("groups", List.of(Map.of("name", "panels", "rules", rules))));

    assertThat(rules).isNotEmpty();
    assertThat(promtool("check", file)).contains("SUCCESS: " + rules.size() + " rules");
  }

  @ParameterizedTest
  @ValueSource(strings = {"alerts.yml", "grafana-dashboard.json"})
  void namesOnlySeriesThatPrometheusIsGiven(String file) throws Exception {
    var registry = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    try (BufferPool pool = BufferPool.builder().build();
        CisternMetrics metrics = CisternMetrics.of(pool)) {
      metrics.bindTo(registry);

      assertThat(series(Files.readString(FOLDER.resolve(file))))
          .isNotEmpty()
          .isSubsetOf(series(registry.scrape().replaceAll("(?m)^#.*", "")));
    }
  }

  private static List<String> series(String text) {
    return Pattern.compile("cistern_\\w+").matcher(text).results().map(MatchResult::group).toList();
  }

  private static String promtool(String verb, Path file) throws Exception {
    String program = Programs.find("promtool", "prometheus").toString();
    Process process =
        new ProcessBuilder(program, verb, "rules", file.toString())
            .redirectErrorStream(true)
            .start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.waitFor()).as(output).isZero();
    return output;
  }
}
