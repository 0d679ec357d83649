package dev.cistern.examples;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.Deadline;
import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.Postgres;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import org.junit.jupiter.api.Test;

class ReadmeTest {
  @Test
  void placesAnOrderWithinADeadline() throws SQLException {
    Database shop = Postgres.shared().newDatabase();
    shop.execute("CREATE TABLE orders (item text)");
    String url = shop.url("user=" + shop.user(), "password=" + shop.password());

    CisternDataSource db = new CisternDataSource();
    db.setJdbcUrl(url);
    db.setMaximumPoolSize(8);

    // One budget for the pool wait, the connect, every statement and the commit.
    Deadline.after(ofSeconds(5)).call(() -> db.inTransaction(connection -> placeOrder(connection)));

    db.close();
    assertThat(shop.column("SELECT item FROM orders")).containsExactly("kettle");
  }

  private static int placeOrder(Connection connection) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      return statement.executeUpdate("INSERT INTO orders VALUES ('kettle')");
    }
  }
}
