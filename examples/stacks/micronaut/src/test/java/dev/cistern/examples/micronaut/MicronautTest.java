package dev.cistern.examples.micronaut;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.Deadline;
import dev.cistern.Monitored;
import dev.cistern.Pools;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.Postgres;
import io.micronaut.context.ApplicationContext;
import io.micronaut.transaction.annotation.Transactional;
import jakarta.inject.Singleton;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.sql.Statement;
import java.util.Map;
import org.junit.jupiter.api.Test;

class MicronautTest {
  @Singleton
  static class Orders {
    private final Connection connection;

    Orders(Connection connection) {
      this.connection = connection;
    }

    @Transactional
    void place(int seconds) throws SQLException {
      try (Statement statement = connection.createStatement()) {
        statement.execute("insert into orders values (" + seconds + ")");
        statement.execute("select pg_sleep(" + seconds + ")");
      }
    }
  }

  @Test
  void commitsRollsBackAtADeadlineAndCloses() throws SQLException {
    Database shop = Postgres.shared().newDatabase();
    shop.execute("create table orders (seconds int)");
    Map<String, Object> settings =
        Map.of(
            "pool.jdbc-url", shop.url(),
            "pool.username", shop.user(),
            "pool.password", shop.password(),
            "pool.maximum-pool-size", 2);

    try (ApplicationContext context =
        ApplicationContext.builder().deduceEnvironment(false).properties(settings).start()) {
      Orders orders = context.getBean(Orders.class);
      orders.place(0);
      assertThatThrownBy(() -> Deadline.after(ofMillis(300)).run(() -> orders.place(60)))
          .isInstanceOf(SQLTimeoutException.class);
      assertThat(Pools.all())
          .map(Monitored::stats)
          .singleElement()
          .matches(stats -> stats.maxSize() == 2 && stats.inUse() == 0);
    }
    assertThat(shop.column("select seconds from orders")).containsExactly("0");
    assertThat(Pools.all()).isEmpty();
  }
}
