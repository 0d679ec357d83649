package dev.cistern.jdbc;

import static org.awaitility.Awaitility.await;

import dev.cistern.DestroyReason;
import dev.cistern.PoolListener;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.MariaDb;
import dev.cistern.testbed.MySql;
import dev.cistern.testbed.Postgres;
import dev.cistern.testbed.Relay;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import javax.sql.DataSource;

/**
 * A pool with default settings on a database of its own, which has an empty table {@code t}. A
 * server is reached through a relay.
 */
final class Rig implements AutoCloseable {
  private static final AtomicInteger NAMES = new AtomicInteger();

  final Target target;
  final CisternDataSource db = new CisternDataSource();
  final Database database;
  final Database admin;
  final Relay relay;
  private final String name = "rig" + NAMES.incrementAndGet();
  private final Path file;
  private final AtomicInteger replaced = countReplaced(db);

  Rig(Target target, int size, String... urlParameters) throws Exception {
    this(target, newDatabase(target), size, urlParameters);
  }

  Rig(Target target, Database database, int size, String... urlParameters) throws Exception {
    this.target = target;
    this.database = database;
    file = target == Target.SQLITE ? Files.createTempFile("cistern", ".db") : null;
    if (database == null) {
      admin = null;
      relay = null;
      db.setJdbcUrl(
          file == null ? "jdbc:h2:mem:" + name + ";DB_CLOSE_DELAY=-1" : "jdbc:sqlite:" + file);
    } else {
      admin = database.as(target.isPostgres() ? "postgres" : "root", "");
      relay = Relay.to(database.port());
      db.setJdbcUrl(database.at(relay.port()).url(urlParameters));
      db.setUsername(database.user());
      db.setPassword(database.password());
    }
    db.setPoolName(name);
    db.setMaximumPoolSize(size);
    directly("CREATE TABLE t (id int PRIMARY KEY)");
  }

  private static Database newDatabase(Target target) {
    return switch (target) {
      case POSTGRES -> Postgres.shared().newDatabase();
      case POSTGRES_TLS -> Postgres.sharedWithTls().newDatabase();
      case MARIADB -> MariaDb.shared().newDatabase();
      case MYSQL -> MariaDb.shared().newDatabase().withMySqlDriver();
      case MYSQL_8 -> MySql.shared().newDatabase();
      case POSTGRES_18 -> Postgres.shared18().newDatabase();
      case H2, SQLITE -> null;
    };
  }

  /** Counts evictions, which leaves out the spare that a slow login gives rise to. */
  static AtomicInteger countReplaced(CisternDataSource db) {
    AtomicInteger count = new AtomicInteger();
    db.addListener(
        new PoolListener() {
          @Override
          public void onDestroy(Destroyed event) {
            count.addAndGet(event.reason() == DestroyReason.SURPLUS ? 0 : 1);
          }
        });
    return count;
  }

  int replaced() {
    return replaced.get();
  }

  /** Opens every connection, and uses each just now. */
  Rig fill() throws SQLException {
    db.awaitReady(Duration.ofSeconds(30));
    List<Connection> all = new ArrayList<>();
    while (all.size() < db.getMaximumPoolSize()) {
      all.add(db.getConnection());
    }
    for (Connection connection : all) {
      execute(connection, "SELECT 1");
      connection.close();
    }
    return this;
  }

  /** Waits until no returned connection is still being cleaned up. */
  Rig settle() {
    text("SELECT 1", db);
    eventually(() -> db.stats().idle() == db.getMaximumPoolSize());
    return this;
  }

  /** Borrows, and returns the query's first value or else its SQLState. */
  static String text(String sql, DataSource from) {
    try (Connection connection = from.getConnection()) {
      return look(connection, sql);
    } catch (SQLException e) {
      throw new AssertionError(e);
    }
  }

  static String look(Connection connection, String sql) {
    try {
      return String.valueOf(Database.text(connection, sql));
    } catch (SQLException e) {
      return "refused with " + e.getSQLState();
    }
  }

  /** Opens a connection that passes neither the pool nor the relay. */
  Connection connect() throws SQLException {
    return database == null ? DriverManager.getConnection(db.getJdbcUrl()) : database.connect();
  }

  void directly(String... statements) throws SQLException {
    try (Connection connection = connect()) {
      execute(connection, statements);
    }
  }

  /** Returns what has been committed to {@code t}. */
  List<String> rows() throws SQLException {
    try (Connection connection = connect()) {
      return Database.column(connection, "SELECT id FROM t ORDER BY id");
    }
  }

  /** Borrows, and returns the query's first value. */
  String text(String sql) throws SQLException {
    try (Connection connection = db.getConnection()) {
      return Database.text(connection, sql);
    }
  }

  /** Borrows, and runs the statements. */
  void run(String... statements) throws SQLException {
    try (Connection connection = db.getConnection()) {
      execute(connection, statements);
    }
  }

  static void execute(Connection connection, String... statements) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      for (String sql : statements) {
        statement.execute(sql);
      }
    }
  }

  /** Returns how many of the pool's statements the server is working on. */
  long running() {
    return admin.number(
        target.isPostgres()
            ? "SELECT count(*) FROM pg_stat_activity WHERE state = 'active' AND usename = '%s'"
                .formatted(database.user())
            : "SELECT count(*) FROM information_schema.processlist WHERE command = 'Query' AND user = '%s'"
                .formatted(database.user()));
  }

  /** Returns how many sessions the pool's user has on the server. */
  long sessions() {
    String from =
        target.isPostgres()
            ? "pg_stat_activity WHERE usename"
            : "information_schema.processlist WHERE user";
    return admin.number("SELECT count(*) FROM %s = '%s'".formatted(from, database.user()));
  }

  void terminateSessions() {
    switch (target) {
      case POSTGRES -> Postgres.shared().terminateSessions(database);
      case POSTGRES_TLS -> Postgres.sharedWithTls().terminateSessions(database);
      case POSTGRES_18 -> Postgres.shared18().terminateSessions(database);
      case MYSQL_8 -> MySql.shared().terminateSessions(database);
      default -> MariaDb.shared().terminateSessions(database);
    }
  }

  /** Returns the log's lines at this level about this pool. */
  List<String> log(String level) {
    return Log.lines(db, level);
  }

  static void eventually(Callable<Boolean> condition) {
    await()
        .dontCatchUncaughtExceptions()
        .pollInSameThread()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(20))
        .atMost(Duration.ofSeconds(15))
        .until(condition);
  }

  @Override
  public void close() throws IOException, SQLException {
    db.close();
    if (relay != null) {
      relay.close();
    } else if (file != null) {
      Files.delete(file);
    } else {
      directly("SHUTDOWN");
    }
  }

  static {
    Log.listen();
  }
}
