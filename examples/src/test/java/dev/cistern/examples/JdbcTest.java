package dev.cistern.examples;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.Budget;
import dev.cistern.Deadline;
import dev.cistern.Holder;
import dev.cistern.jdbc.CisternConnection;
import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.jdbc.CommitOutcomeUnknownException;
import dev.cistern.jdbc.Credentials;
import dev.cistern.jdbc.TransactionOptions;
import dev.cistern.junit.FailOnLeak;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.Postgres;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.sql.Statement;
import java.time.Duration;
import java.util.function.Supplier;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

@FailOnLeak
class JdbcTest {
  private final Database shop = Postgres.shared().newDatabase();
  @AutoClose private final CisternDataSource db = open(shop.url(), shop.user(), shop.password());

  private static CisternDataSource open(String url, String user, String password) {
    CisternDataSource db = new CisternDataSource();
    db.setJdbcUrl(url);
    db.setUsername(user);
    db.setPassword(password);
    db.setMaximumPoolSize(8);
    return db;
  }

  @BeforeEach
  void createTable() {
    shop.execute("CREATE TABLE orders (id serial, item text)");
  }

  private static long insertOrder(Connection connection, String item) throws SQLException {
    try (PreparedStatement insert =
        connection.prepareStatement("INSERT INTO orders (item) VALUES (?) RETURNING id")) {
      insert.setString(1, item);
      try (ResultSet id = insert.executeQuery()) {
        id.next();
        return id.getLong(1);
      }
    }
  }

  @Test
  void transactions() throws SQLException {
    long id = db.inTransaction(connection -> insertOrder(connection, "kettle"));

    TransactionOptions strict =
        TransactionOptions.defaults()
            .withIsolation(Connection.TRANSACTION_SERIALIZABLE)
            .withRetries(3);
    db.inTransaction(strict, connection -> insertOrder(connection, "teapot"));

    assertThat(id).isOne();
    assertThat(shop.column("SELECT item FROM orders")).containsExactly("kettle", "teapot");
  }

  private String order(String item) throws SQLException {
    try {
      Deadline.after(Duration.ofSeconds(2))
          .call(() -> db.inTransaction(connection -> insertOrder(connection, item)));
      return "placed";
    } catch (SQLTimeoutException e) {
      return "not placed";
    } catch (CommitOutcomeUnknownException e) {
      return "look it up before you try again";
    }
  }

  @Test
  void deadlines() throws SQLException {
    db.awaitReady(Duration.ofSeconds(30));
    assertThat(order("kettle")).isEqualTo("placed");

    try (Connection rival = shop.connect();
        Statement statement = rival.createStatement()) {
      statement.execute("BEGIN; LOCK TABLE orders");
      assertThat(order("teapot")).isEqualTo("not placed");
    }
    assertThat(shop.column("SELECT item FROM orders")).containsExactly("kettle");
  }

  @Test
  void credentialsBudgetsAndLongHolds() throws SQLException {
    Supplier<String> token = shop::password;
    String user = shop.user();
    db.setPassword("out of date");

    db.setCredentialsProvider(() -> Credentials.of(user, token.get()));

    Budget budget = Budget.of(50);
    db.setBudget(budget);
    db.setMinimumIdle(0);

    try (Connection connection = db.getConnection()) {
      connection.unwrap(CisternConnection.class).expectLongHold();
      assertThat(db.holders()).singleElement().matches(Holder::isLongHoldExpected);
    }
  }
}
