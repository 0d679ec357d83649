package dev.cistern.examples;

import static dev.cistern.jdbc.EvictionRule.Decision.DEFAULT;
import static dev.cistern.jdbc.EvictionRule.Decision.EVICT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.testbed.Database;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Map;
import java.util.Properties;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.jdbc.DataSourceBuilder;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.MapPropertySource;

/** The ways to configure a data source. */
class SettingsTest {
  private final String url = "jdbc:h2:mem:settings";

  private static void assertConfigured(CisternDataSource db) throws SQLException {
    try (db) {
      String name = db.inTransaction(connection -> Database.text(connection, "select database()"));
      assertThat(name).isEqualTo("SETTINGS");
      assertThat(db.stats().maxSize()).isEqualTo(8);
    }
  }

  @Test
  void bySetters() throws SQLException {
    CisternDataSource db = new CisternDataSource();
    db.setJdbcUrl(url);
    db.setMaximumPoolSize(8);
    db.setStatementTimeout(5_000);

    db.setEvictionRule(error -> "XX001".equals(error.getSQLState()) ? EVICT : DEFAULT);

    assertConfigured(db);
  }

  @Test
  void fromAFile(@TempDir Path folder) throws IOException, SQLException {
    Path file = folder.resolve("pool.properties");
    Files.writeString(file, "jdbcUrl=" + url + "\nmaximumPoolSize=8\n");

    String fileName = file.toString();
    CisternDataSource db = new CisternDataSource(fileName);

    assertConfigured(db);
  }

  @Test
  void startedAtOnce() throws SQLException {
    Properties properties = new Properties();
    properties.putAll(Map.of("jdbcUrl", url, "maximumPoolSize", "8"));

    CisternDataSource db = new CisternDataSource(properties);
    db.awaitReady(Duration.ofSeconds(30)); // Optional: the pool otherwise starts on first use.

    assertThat(db.stats().idle()).isEqualTo(8);
    assertConfigured(db);
  }

  @EnableConfigurationProperties
  static class Reports {
    @Bean(defaultCandidate = false)
    @ConfigurationProperties("app.reports")
    CisternDataSource reports() {
      return DataSourceBuilder.create().type(CisternDataSource.class).build();
    }
  }

  @Test
  void asASpringBean() throws SQLException {
    try (var context = new AnnotationConfigApplicationContext()) {
      Map<String, Object> properties =
          Map.of("app.reports.url", url, "app.reports.maximum-pool-size", 8);
      context
          .getEnvironment()
          .getPropertySources()
          .addFirst(new MapPropertySource("test", properties));
      context.register(Reports.class);
      context.refresh();

      assertConfigured(context.getBean("reports", CisternDataSource.class));
    }
  }
}
