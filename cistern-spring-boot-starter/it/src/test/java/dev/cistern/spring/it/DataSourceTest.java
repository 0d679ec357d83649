package dev.cistern.spring.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.jdbc.Credentials;
import dev.cistern.jdbc.CredentialsProvider;
import dev.cistern.jdbc.SessionReset;
import dev.cistern.testbed.Database;
import io.micrometer.core.instrument.MeterRegistry;
import java.lang.reflect.Field;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import javax.sql.DataSource;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.beans.BeanUtils;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.jdbc.DataSourceBuilder;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.datasource.LazyConnectionDataSourceProxy;
import org.springframework.util.ClassUtils;

@ExtendWith(OutputCaptureExtension.class)
class DataSourceTest {
  private static String ask(App app, String sql) {
    return app.bean(JdbcTemplate.class).queryForObject(sql, String.class);
  }

  @Test
  @Tag(App.WITHOUT_HIKARI)
  void addingTheStarterIsEnough() {
    assertThat(ClassUtils.isPresent("com.zaxxer.hikari.HikariDataSource", null))
        .isNotEqualTo(Boolean.getBoolean("without.hikari"));

    try (App app = App.with("spring.datasource.name=orders").start()) {
      MeterRegistry meters = app.bean(MeterRegistry.class);

      assertThat(app.context().getBean("dataSource")).isInstanceOf(CisternDataSource.class);
      assertThat(app.pool().isRunning()).as("started by the meters or health").isFalse();
      assertThat(ask(app, "select 1 + 1")).isEqualTo("2");
      assertThat(meters.get("hikaricp.connections.acquire").tag("pool", "orders").timer().count())
          .isPositive();
      assertThat(meters.get("jdbc.connections.max").gauge().value()).isEqualTo(10);
    }
  }

  @Test
  @Tag(App.WITHOUT_HIKARI)
  void hikarisSettingsApplyAndCisternsOverrideThem(CapturedOutput output) {
    try (App app =
        App.with(
                "spring.datasource.url=jdbc:h2:mem:layers",
                "spring.datasource.username=me",
                "spring.datasource.hikari.pool-name=orders",
                "spring.datasource.hikari.maximum-pool-size=7",
                "spring.datasource.hikari.connectionTimeout=2500 ",
                "spring.datasource.hikari.auto-commit=false",
                "spring.datasource.hikari.data-source-properties.LOCK_TIMEOUT=123",
                "spring.datasource.hikari.max-life-tim=1",
                "spring.datasource.cistern.maximum-pool-size=3",
                "spring.datasource.cistern.statement-timeout=5s",
                "spring.datasource.cistern.session-reset=always",
                "spring.datasource.cistern.data-source-properties.MODE=MySQL",
                "cistern.hikari-meters=false")
            .start()) {
      assertThat(app.pool())
          .returns("orders", CisternDataSource::name)
          .returns(3, CisternDataSource::getMaximumPoolSize)
          .returns(2_500L, CisternDataSource::getConnectionTimeout)
          .returns(5_000L, CisternDataSource::getStatementTimeout)
          .returns(false, CisternDataSource::isAutoCommit)
          .returns(SessionReset.ALWAYS, CisternDataSource::getSessionReset);
      assertThat(app.pool().getDataSourceProperties()).containsOnlyKeys("LOCK_TIMEOUT", "MODE");
      assertThat(ask(app, "select concat(user(), database(), lock_timeout())"))
          .isEqualTo("MELAYERS123");
      assertThat(output).contains("max-life-tim is ignored", "Did you mean maxLifetime?");
      assertThat(app.bean(MeterRegistry.class).find("hikaricp.connections").gauge()).isNull();
    }
  }

  @Test
  void aKeyThatHikariIgnoresDoesNotComeToLife(CapturedOutput output) {
    try (App app =
        App.with(
                "spring.datasource.url=jdbc:h2:mem:current",
                "spring.datasource.hikari.url=jdbc:h2:mem:forgotten",
                "spring.datasource.hikari.statementTimeout=30",
                "spring.datasource.hikari.dataSource.cachePrepStmts=true",
                "spring.datasource.hikari.health-check-properties.expected99thPercentileMs=10")
            .variables(Map.of("SPRING_DATASOURCE_HIKARI_CONNECT_TIMEOUT", "5"))
            .start()) {
      assertThat(app.pool())
          .returns("jdbc:h2:mem:current", CisternDataSource::getJdbcUrl)
          .returns(0L, CisternDataSource::getStatementTimeout)
          .returns(30_000L, CisternDataSource::getConnectTimeout);
      assertThat(output)
          .contains(
              "hikari.url is ignored",
              "spring.datasource.cistern.statement-timeout",
              "data-source-properties.cachePrepStmts");
    }
  }

  @Test
  void exactlyTheSettingsThatBothPoolsHaveApplyUnderHikarisPrefix() throws Exception {
    List<String> shared = settingsOf(Class.forName("com.zaxxer.hikari.HikariDataSource"));
    shared.retainAll(settingsOf(CisternDataSource.class));
    Field applied =
        Class.forName("dev.cistern.spring.internal.jdbc.SettingsBinder")
            .getDeclaredField("SETTINGS_OF_HIKARI");
    applied.setAccessible(true);

    assertThat(applied.get(null)).isEqualTo(Set.copyOf(shared));
  }

  private static List<String> settingsOf(Class<?> pool) {
    return Arrays.stream(BeanUtils.getPropertyDescriptors(pool))
        .filter(property -> property.getWriteMethod() != null)
        .map(property -> property.getName().toLowerCase(Locale.ROOT))
        .collect(Collectors.toCollection(ArrayList::new));
  }

  @Test
  void environmentVariablesBindWithoutStartingThePool() {
    Map<String, Object> variables =
        Map.of(
            "SPRING_DATASOURCE_HIKARI_JDBC_URL", "jdbc:h2:mem:variables",
            "SPRING_DATASOURCE_HIKARI_CONNECTION_TIMEOUT", "1234",
            "SPRING_DATASOURCE_HIKARI_MAXIMUMPOOLSIZE", "4",
            "SPRING_DATASOURCE_CISTERN_MAX_WAITERS", "9");
    try (App app = App.with().variables(variables).start()) {
      assertThat(app.pool())
          .returns(false, CisternDataSource::isRunning)
          .returns(1_234L, CisternDataSource::getConnectionTimeout)
          .returns(4, CisternDataSource::getMaximumPoolSize)
          .returns(9, CisternDataSource::getMaxWaiters);
      assertThat(ask(app, "select database()")).isEqualTo("VARIABLES");
    }
  }

  @Test
  void aDataSourceClassNeedsNoUrl() {
    try (App app =
        App.with(
                "spring.datasource.hikari.data-source-class-name=org.h2.jdbcx.JdbcDataSource",
                "spring.datasource.hikari.data-source-properties.url=jdbc:h2:mem:byclass")
            .start()) {
      assertThat(ask(app, "select database()")).isEqualTo("BYCLASS");
    }
  }

  @Test
  void aBadPropertyOfCisternsStopsTheStart() {
    assertThatThrownBy(() -> App.with("spring.datasource.cistern.max-pool-size=3").start())
        .rootCause()
        .hasMessageContainingAll("cistern.max-pool-size", "Did you mean maximumPoolSize?");
    assertThatThrownBy(() -> App.with("cistern.request-deadline=0s").start())
        .rootCause()
        .hasMessageContaining("cistern.request-deadline is 0 ms");
  }

  @Test
  @Tag("only-without-hikari")
  void askingForTheHttpClientWithoutItsJarNamesTheDependency() {
    assertThatThrownBy(() -> App.with("cistern.http.enabled=true").start())
        .rootCause()
        .hasMessageContaining("Add the dependency dev.cistern:cistern-http");
  }

  static class Own {
    @Bean
    DataSource own() {
      return new DriverManagerDataSource("jdbc:h2:mem:own");
    }
  }

  @Test
  void backsOffForTheApplicationsOwnDataSource() {
    try (App app = App.with().beans(Own.class).start()) {
      assertThat(app.context().getBeansOfType(DataSource.class)).containsOnlyKeys("own");
      assertThat(Version.health(app, "db")).startsWith("UP").contains("database=H2");
    }
  }

  @Test
  void backsOffForAnotherTypeOrAnExclusion(CapturedOutput output) {
    try (App app = App.with("spring.datasource.type=com.zaxxer.hikari.HikariDataSource").start()) {
      assertThat(app.bean(DataSource.class).getClass().getSimpleName())
          .isEqualTo("HikariDataSource");
      assertThat(output).contains("Remove that property to use Cistern");
    }
    try (App app = App.with("spring.autoconfigure.exclude=" + Version.DATA_SOURCE).start()) {
      assertThat(app.context().getBeansOfType(DataSource.class)).isEmpty();
    }
  }

  static class Second {
    @Bean(defaultCandidate = false)
    @ConfigurationProperties("app.reports")
    CisternDataSource reports() {
      return DataSourceBuilder.create().type(CisternDataSource.class).username("reader").build();
    }
  }

  @Test
  @Tag(App.WITHOUT_HIKARI)
  void aSecondDataSourceFromTheBuilderHasItsOwnHealthAndMeters() throws SQLException {
    CisternDataSource reports;
    try (App app =
        App.with(
                "app.reports.url=jdbc:h2:mem:reports",
                "app.reports.pool-name=reports",
                "app.reports.maximum-pool-size=1")
            .beans(Second.class)
            .start()) {
      reports = app.context().getBean("reports", CisternDataSource.class);
      try (Connection held = reports.getConnection()) {
        assertThat(Database.text(held, "select concat(user(), database())"))
            .isEqualTo("READERREPORTS");
        assertThat(Version.health(app, "db", "reports")).contains("UP", "state=saturated");
        assertThat(Version.health(app, "db", "dataSource")).contains("UP", "state=available");
        MeterRegistry meters = app.bean(MeterRegistry.class);
        assertThat(meters.get("hikaricp.connections.max").tag("pool", "reports").gauge().value())
            .isEqualTo(1);
      }
    }
    assertThat(reports.isClosed()).isTrue();
  }

  @Test
  @Tag(App.WITHOUT_HIKARI)
  void connectionDetailsBeatEveryProperty() {
    try (App app =
        App.with(
                "spring.datasource.url=jdbc:h2:mem:a",
                "spring.datasource.hikari.jdbc-url=jdbc:h2:mem:b",
                "spring.datasource.cistern.username=c",
                "spring.datasource.hikari.maximum-pool-size=2")
            .beans(Version.Details.class)
            .start()) {
      assertThat(ask(app, "select concat(user(), database())")).isEqualTo("GUESTCONTAINER");
      assertThat(app.pool().getMaximumPoolSize()).isEqualTo(2);
    }
  }

  static class Vault implements CredentialsProvider {
    @Override
    public Credentials getCredentials() {
      return Credentials.of("leased", "secret");
    }
  }

  @Test
  void aCredentialsBeanAndLazyFetchingApply() {
    try (App app = App.with("spring.datasource.connection-fetch=lazy").beans(Vault.class).start()) {
      assertThat(app.bean(DataSource.class)).isInstanceOf(LazyConnectionDataSourceProxy.class);
      assertThat(ask(app, "select user()")).isEqualTo("LEASED");
      assertThat(Version.health(app, "db")).contains("state=available");
    }
  }

  @Test
  @Tag(App.WITHOUT_HIKARI)
  void migrationsDeriveTheirOwnLoginFromThePool() throws SQLException {
    String url = "jdbc:h2:mem:migrated";
    try (Connection admin = DriverManager.getConnection(url, "app", "a");
        var statement = admin.createStatement()) {
      statement.execute("create user migrator password 'm' admin");
      try (App app =
          App.with(
                  "spring.datasource.url=" + url,
                  "spring.datasource.username=app",
                  "spring.datasource.password=a",
                  "spring.flyway.enabled=true",
                  "spring.flyway.baseline-on-migrate=true",
                  "spring.flyway.baseline-version=0",
                  "spring.flyway.user=migrator",
                  "spring.flyway.password=m",
                  "spring.liquibase.enabled=true",
                  "spring.liquibase.analytics-enabled=false",
                  "spring.liquibase.change-log=classpath:db/changelog/changes.sql",
                  "spring.liquibase.user=migrator",
                  "spring.liquibase.password=m")
              .start()) {
        assertThat(ask(app, "select who from by_flyway")).isEqualTo("MIGRATOR");
        assertThat(ask(app, "select who from by_liquibase")).isEqualTo("MIGRATOR");
        assertThat(ask(app, "select user()")).isEqualTo("APP");
      }
    }
  }

  @Test
  void shutdownLetsABorrowerCommit() throws Exception {
    String url = "jdbc:h2:mem:drained";
    try (Connection witness = DriverManager.getConnection(url, "sa", "")) {
      App app = App.with("spring.datasource.url=" + url, "cistern.shutdown-grace=1m").start();
      CisternDataSource pool = app.pool();
      CompletableFuture<Void> stopped;
      try (Connection held = pool.getConnection();
          var statement = held.createStatement()) {
        statement.execute("create table t (a int)");
        held.setAutoCommit(false);
        stopped = CompletableFuture.runAsync(app::close);
        await().until(pool::isClosed);
        assertThatThrownBy(pool::getConnection).hasMessageContaining("closed");

        statement.execute("insert into t values (7)");
        held.commit();
        assertThat(stopped).isNotDone();
      }
      stopped.get();
      assertThat(Database.text(witness, "select a from t")).isEqualTo("7");
    }
  }
}
