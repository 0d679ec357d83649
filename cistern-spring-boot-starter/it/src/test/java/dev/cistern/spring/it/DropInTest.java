package dev.cistern.spring.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.zaxxer.hikari.HikariDataSource;
import dev.cistern.Deadline;
import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.testbed.Postgres;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLTimeoutException;
import java.util.List;
import java.util.Map;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.cloud.context.refresh.ContextRefresher;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.LazyConnectionDataSourceProxy;
import org.springframework.jdbc.datasource.lookup.IsolationLevelDataSourceRouter;

/** Applications that make their own data source, or migrate. */
@ExtendWith(OutputCaptureExtension.class)
class DropInTest {
  static class OwnHikari {
    @Bean
    DataSource legacy() {
      return new HikariDataSource();
    }
  }

  static class OwnCistern {
    @Bean
    @ConfigurationProperties("app.db")
    DataSource main() {
      return new CisternDataSource();
    }

    @Bean
    @ConfigurationProperties("app.other")
    Other other() {
      return new Other();
    }
  }

  static class Other {
    public void setSize(long size) {}
  }

  static class Routed {
    @Bean
    DataSource routed() {
      CisternDataSource target = new CisternDataSource();
      target.setJdbcUrl("jdbc:h2:mem:routed");
      IsolationLevelDataSourceRouter router = new IsolationLevelDataSourceRouter();
      router.setTargetDataSources(Map.of("ISOLATION_SERIALIZABLE", target));
      router.afterPropertiesSet();
      return new LazyConnectionDataSourceProxy(router);
    }
  }

  @Test
  void anApplicationThatStaysOnHikariIsWarnedOnce(CapturedOutput output) {
    App.with().beans(Routed.class).start().close();
    App.with("spring.datasource.cistern.max-waiters=3").start().close();
    assertThat(output).doesNotContain("IdleWarning");

    App.with().beans(OwnHikari.class).start().close();
    assertThat(output)
        .containsOnlyOnce("Cistern is not in use")
        .containsPattern("WARN.*own DataSource \\[legacy].*type\\(CisternDataSource.class\\)");
  }

  @Test
  void anOwnBeanTakesDurationsAndIsToldOfSettingsThatMissIt(CapturedOutput output) {
    try (App app =
        App.with(
                "wait=30s",
                "app.db.jdbc-url=jdbc:h2:mem:own",
                "app.db.connection-timeout=${wait}",
                "app.db.max-lifetime=90000",
                "spring.datasource.cistern.statement-timeout=1s")
            .beans(OwnCistern.class)
            .start()) {
      assertThat(app.pool().getConnectionTimeout()).isEqualTo(30_000);
      assertThat(app.pool().getMaxLifetime()).isEqualTo(90_000);
      assertThat(output).contains("spring.datasource.cistern.* is ignored", "[main]");
    }
    assertThatThrownBy(App.with("app.other.size=30s").beans(OwnCistern.class)::start)
        .hasRootCauseInstanceOf(NumberFormatException.class);
  }

  @Test
  void springCloudsRefreshLeavesThePoolOpenWhateverElseIsExempt() {
    for (String exempt : List.of("unrelated=1", "spring.cloud.refresh.never-refreshable=a.B")) {
      try (App app =
          App.with("app.db.jdbc-url=jdbc:h2:mem:refreshed", exempt)
              .beans(OwnCistern.class)
              .start()) {
        app.bean(JdbcTemplate.class).execute("select 1");
        app.bean(ContextRefresher.class).refresh();

        assertThat(app.bean(JdbcTemplate.class).queryForObject("select 1", int.class)).isOne();
        assertThat(
                app.context()
                    .getEnvironment()
                    .getProperty("spring.cloud.refresh.never-refreshable"))
            .contains(exempt.endsWith("a.B") ? "a.B" : "HikariDataSource");
      }
    }
  }

  @Test
  void migrationsAreExemptFromTheStatementTimeout(@TempDir Path folder) throws Exception {
    String slow = "select pg_sleep(0.8);\n";
    Path script = Files.writeString(folder.resolve("V1__slow.sql"), slow);
    Path changes =
        Files.writeString(
            Files.createDirectory(folder.resolve("log")).resolve("changes.sql"),
            "--liquibase formatted sql\n--changeset shop:1\n" + slow);
    String[][] tools = {
      {"spring.flyway.enabled=true", "spring.flyway.locations=filesystem:" + folder},
      {"spring.sql.init.mode=always", "spring.sql.init.schema-locations=file:" + script},
      {
        "spring.liquibase.enabled=true",
        "spring.liquibase.analytics-enabled=false",
        "spring.liquibase.change-log=file:" + changes
      }
    };
    for (String[] tool : tools) {
      try (App app =
          App.with("spring.datasource.cistern.statement-timeout=400ms")
              .and(tool)
              .on(Postgres.shared().newDatabase())
              .start()) {
        assertThatThrownBy(() -> app.bean(JdbcTemplate.class).execute(slow))
            .hasCauseInstanceOf(SQLTimeoutException.class);
      }
    }

    Files.writeString(script, "nonsense");
    assertThatThrownBy(App.with(tools[1])::start).hasMessageContaining("nonsense");
    assertThat(Deadline.current()).isEmpty();
  }
}
