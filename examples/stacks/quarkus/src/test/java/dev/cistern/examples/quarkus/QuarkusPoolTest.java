package dev.cistern.examples.quarkus;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.Deadline;
import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.Postgres;
import io.quarkus.test.common.QuarkusTestResource;
import io.quarkus.test.common.QuarkusTestResourceLifecycleManager;
import io.quarkus.test.junit.QuarkusTest;
import jakarta.inject.Inject;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.util.Map;
import org.junit.jupiter.api.Test;

@QuarkusTest
@QuarkusTestResource(QuarkusPoolTest.Shop.class)
class QuarkusPoolTest {
  public static class Shop implements QuarkusTestResourceLifecycleManager {
    private Postgres server;

    @Override
    public Map<String, String> start() {
      server = Postgres.start();
      Database shop = server.newDatabase();
      shop.execute("create table orders (seconds int)");
      return Map.of(
          "pool.jdbc-url", shop.url(),
          "pool.username", shop.user(),
          "pool.password", shop.password());
    }

    @Override
    public void stop() {
      server.close();
    }
  }

  @Inject CisternDataSource db;

  private String place(int seconds) throws SQLException {
    return db.inTransaction(
        connection -> {
          Database.text(connection, "insert into orders values (" + seconds + ") returning 1");
          return Database.text(
              connection, "select count(*), pg_sleep(" + seconds + ") from orders");
        });
  }

  @Test
  void commitsAndRollsBackAtADeadline() throws SQLException {
    assertThat(place(0)).isEqualTo("1");
    assertThatThrownBy(() -> Deadline.after(ofMillis(300)).call(() -> place(60)))
        .isInstanceOf(SQLTimeoutException.class);
    assertThat(place(0)).isEqualTo("2");
  }
}
