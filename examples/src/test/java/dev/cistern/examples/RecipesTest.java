package dev.cistern.examples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.cistern.Scope;
import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.jdbc.Credentials;
import dev.cistern.jdbc.SqlWork;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.Postgres;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.LazyConnectionDataSourceProxy;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

class RecipesTest {
  @AutoClose private final Scope scope = new Scope();
  private final Database shop = Postgres.shared().newDatabase();
  private final CisternDataSource db = pool(shop);

  /** Of one connection, so that every borrower meets the last one's session. */
  private CisternDataSource pool(Database database) {
    CisternDataSource pool = scope.own(new CisternDataSource());
    pool.setJdbcUrl(database.url());
    pool.setCredentials(Credentials.of(database.user(), database.password()));
    pool.setMaximumPoolSize(1);
    return pool;
  }

  <T> T inSchema(String tenant, SqlWork<T> work) throws SQLException {
    return db.inTransaction(
        connection -> {
          String sql = "SELECT set_config('search_path', quote_ident(?), true)";
          try (PreparedStatement set = connection.prepareStatement(sql)) {
            set.setString(1, tenant);
            set.execute();
          }
          return work.run(connection);
        });
  }

  <T> T asTenant(String tenant, SqlWork<T> work) throws SQLException {
    return db.inTransaction(
        connection -> {
          String sql = "SELECT set_config('app.tenant', ?, true)";
          try (PreparedStatement set = connection.prepareStatement(sql)) {
            set.setString(1, tenant);
            set.execute();
          }
          return work.run(connection);
        });
  }

  private static List<String> items(Connection connection) throws SQLException {
    return Database.column(connection, "SELECT item FROM orders");
  }

  @Test
  void aSchemaForEachTenant() throws SQLException {
    for (String schema : List.of("ann", "\"Bo, ann\"", "public")) {
      shop.execute(
          "CREATE SCHEMA IF NOT EXISTS " + schema,
          "CREATE TABLE %1$s.orders AS SELECT '%1$s' AS item".formatted(schema));
    }

    assertThat(inSchema("ann", RecipesTest::items)).containsExactly("ann");
    assertThat(inSchema("Bo, ann", RecipesTest::items)).containsExactly("\"Bo, ann\"");
    assertThat(db.inTransaction(RecipesTest::items)).containsExactly("public");
  }

  @Test
  void rowLevelSecurity() throws SQLException {
    shop.execute(
        "CREATE TABLE orders (tenant, item) AS VALUES ('ann', 'tea'), ('bo', 'jam')",
        "ALTER TABLE orders ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
        "CREATE POLICY own ON orders USING (tenant = current_setting('app.tenant', true))");

    assertThat(asTenant("ann", RecipesTest::items)).containsExactly("tea");
    assertThat(asTenant("bo", RecipesTest::items)).containsExactly("jam");
    assertThat(db.inTransaction(RecipesTest::items)).isEmpty();
  }

  @Test
  void aPrimaryWithReplicas() {
    Database copy = Postgres.shared().newDatabase();
    CisternDataSource primary = db;
    CisternDataSource replicas = pool(copy);

    replicas.setReadOnly(true);
    LazyConnectionDataSourceProxy routed = new LazyConnectionDataSourceProxy(primary);
    routed.setReadOnlyDataSource(replicas);

    TransactionTemplate transaction = new TransactionTemplate(new JdbcTransactionManager(routed));
    for (boolean readOnly : List.of(true, false)) {
      transaction.setReadOnly(readOnly);
      String reached =
          transaction.execute(
              status ->
                  new JdbcTemplate(routed)
                      .queryForObject("SELECT current_database()", String.class));
      assertThat(reached).isEqualTo(readOnly ? copy.name() : shop.name());
    }
  }

  @Test
  void loginsThatRotate(@TempDir Path folder) throws Exception {
    Path secret = Files.writeString(folder.resolve("password"), shop.password() + "\n");
    String user = shop.user();

    db.setCredentialsProvider(
        () -> {
          try {
            return Credentials.of(user, Files.readString(secret).stripTrailing());
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
        });

    String first = backend();
    shop.execute("ALTER ROLE " + user + " PASSWORD 'rotated'");
    Files.writeString(secret, "rotated");
    assertThat(backend()).isEqualTo(first);
    db.retireAll();
    await().until(() -> !backend().equals(first));
  }

  private String backend() throws SQLException {
    return db.inTransaction(connection -> Database.text(connection, "SELECT pg_backend_pid()"));
  }
}
