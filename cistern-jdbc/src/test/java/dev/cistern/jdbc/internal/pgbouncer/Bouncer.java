package dev.cistern.jdbc.internal.pgbouncer;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cistern.Scope;
import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.jdbc.Pooler;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.PgBouncer;
import dev.cistern.testbed.Postgres;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;

/** A database of its own behind a real PgBouncer, and pools that go through it. */
final class Bouncer implements AutoCloseable {
  final Database direct;
  final PgBouncer process;
  private final Scope scope = new Scope();
  private final ByteArrayOutputStream log = new ByteArrayOutputStream();
  private final Pooler mode;

  Bouncer(Pooler mode, int serverConnections) {
    this(Postgres.shared(), mode, serverConnections);
  }

  Bouncer(Postgres server, Pooler mode, int serverConnections) {
    this.direct = server.newDatabase();
    this.mode = mode;
    PrintStream err = System.err;
    System.setErr(new PrintStream(log, true, UTF_8));
    scope.defer(() -> System.setErr(err));
    process =
        scope.own(
            PgBouncer.start(
                direct,
                PgBouncer.Mode.valueOf(mode.name()),
                "default_pool_size=" + serverConnections));
  }

  /** Returns a pool of one that has not started, with the pooler declared. */
  CisternDataSource pool(String... urlParameters) {
    CisternDataSource pool = scope.own(new CisternDataSource());
    pool.setJdbcUrl(process.database().url(urlParameters));
    pool.setUsername(direct.user());
    pool.setPassword(direct.password());
    pool.setMaximumPoolSize(1);
    pool.setPooler(mode);
    return pool;
  }

  List<String> warnings(CisternDataSource pool) {
    return log.toString(UTF_8)
        .lines()
        .filter(line -> line.contains("WARN") && line.contains('"' + pool.name() + '"'))
        .toList();
  }

  /** Describes all that a client could find in the server session that it gets. */
  String leftovers() {
    return process
        .database()
        .text(
            """
            SELECT concat(
              (SELECT string_agg(name, ' ') FROM pg_settings WHERE source = 'session' AND name NOT IN
                ('application_name', 'client_encoding', 'DateStyle', 'TimeZone', 'extra_float_digits',
                 'transaction_isolation', 'transaction_read_only')),
              (SELECT string_agg(name, ' ') FROM pg_prepared_statements),
              (SELECT string_agg(name, ' ') FROM pg_cursors WHERE name <> ''),
              (SELECT string_agg(c, ' ') FROM pg_listening_channels() c),
              (SELECT string_agg(relname, ' ') FROM pg_class WHERE relpersistence = 't'),
              (SELECT string_agg(locktype, ' ') FROM pg_locks
               WHERE locktype = 'advisory' AND pid = pg_backend_pid()))
            """);
  }

  static String ask(CisternDataSource pool, String sql) throws SQLException {
    try (Connection connection = pool.getConnection()) {
      return Database.text(connection, sql);
    }
  }

  static void execute(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }

  /** Runs one prepared statement more often than the driver needs to give it a name. */
  static int prepareOften(CisternDataSource pool) throws SQLException {
    int sum = 0;
    for (int i = 0; i < 8; i++) {
      try (Connection connection = pool.getConnection();
          PreparedStatement statement = connection.prepareStatement("SELECT ?::int")) {
        statement.setInt(1, i);
        try (ResultSet row = statement.executeQuery()) {
          row.next();
          sum += row.getInt(1);
        }
      }
    }
    return sum;
  }

  @Override
  public void close() {
    scope.close();
  }
}
