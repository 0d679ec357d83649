package dev.cistern.examples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.zaxxer.hikari.HikariDataSource;
import dev.cistern.Scope;
import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.micrometer.CisternMetrics;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;
import java.util.List;
import javax.sql.DataSource;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class MetricsTest {
  @AutoClose private final Scope scope = new Scope();
  private final MeterRegistry registry = new SimpleMeterRegistry();
  private final CisternDataSource db = scope.own(new CisternDataSource());

  @BeforeEach
  void bind() {
    db.setJdbcUrl("jdbc:h2:mem:");
    db.setPoolName("orders");
    db.setMaximumPoolSize(1);
    db.setConnectionTimeout(1000);

    CisternMetrics metrics = CisternMetrics.of(db).withHikariNames(true);
    metrics.bindTo(registry);

    scope.own(metrics);
  }

  @Test
  void readingMetersDoesNotStartThePool() {
    registry.forEachMeter(
        meter -> meter.measure().forEach(value -> assertThat(value.getValue()).isNotNaN()));

    assertThat(registry.get("cistern.pool.max").tag("pool", "orders").gauge().value()).isEqualTo(1);
    assertThat(db.stats().created() + db.stats().opening()).isZero();
  }

  @Test
  void hikariMetersReadAsHikarisOwnDoAfterTheSameWork() throws SQLException {
    MeterRegistry theirs = new SimpleMeterRegistry();
    HikariDataSource hikari = scope.own(new HikariDataSource());
    hikari.setJdbcUrl(db.getJdbcUrl());
    hikari.setPoolName("orders");
    hikari.setMaximumPoolSize(1);
    hikari.setConnectionTimeout(1000);
    hikari.setMetricRegistry(theirs);

    for (DataSource source : List.of(db, hikari)) {
      source.getConnection().close();
      Connection held = scope.own(source.getConnection());
      assertThatThrownBy(source::getConnection).isInstanceOf(SQLTransientConnectionException.class);
      assertThat(held.isClosed()).isFalse();
    }

    await().untilAsserted(() -> assertThat(readings(registry)).isEqualTo(readings(theirs)));
    assertThat(readings(registry)).hasSize(10);
  }

  private static List<String> readings(MeterRegistry registry) {
    return registry.getMeters().stream()
        .filter(meter -> meter.getId().getName().startsWith("hikaricp."))
        .map(meter -> meter.getId() + " " + meter.getId().getType() + " " + count(meter))
        .sorted()
        .toList();
  }

  private static double count(Meter meter) {
    // HikariCP makes its first connection before its meters exist.
    return meter.getId().getName().endsWith(".creation")
        ? 0
        : meter.measure().iterator().next().getValue();
  }
}
