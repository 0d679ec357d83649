package dev.cistern.cli.bench;

import dev.cistern.cli.common.Failure;
import dev.cistern.cli.database.Target;
import dev.cistern.jdbc.CisternDataSource;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a borrower does with a connection.
 *
 * <p>No one guard keeps every database from writing, so without {@code writes} there are three:
 * each statement must be a single query, the session is read-only where the database has such a
 * mode, and the transaction is rolled back.
 *
 * @param hold how long the borrower keeps the connection after its statements
 */
record Workload(Target target, List<String> statements, Duration hold, boolean writes) {
  private static final Pattern QUERY =
      Pattern.compile(
          "(?is)(?:[\\s(]|--[^\\r\\n]*+|/\\*(?![!M])(?>.*?\\*/))*+"
              + "(?:select|with|values|table|show|explain)\\b[^;]*+[;\\s]*+");
  private static final Pattern WRITES_A_FILE = Pattern.compile("(?i)\\b(?:out|dump)file\\b");
  private static final Pattern LITERAL = Pattern.compile("'((?:[^']|'')*+)'");

  Workload {
    for (String sql : statements) {
      if (!writes && (!QUERY.matcher(sql).matches() || WRITES_A_FILE.matcher(sql).find())) {
        throw new Failure(
            "--sql must be a single query, with no semicolon inside, since the benchmark is"
                + " read-only. Repeat --sql for several queries, or give --allow-writes.");
      }
    }
  }

  /** Runs the statements, and shows each to {@code watcher} so that it can be cancelled. */
  void run(Connection connection, Consumer<Statement> watcher)
      throws SQLException, InterruptedException {
    for (String sql : statements) {
      try (PreparedStatement statement = connection.prepareStatement(sql)) {
        watcher.accept(statement);
        if (!writes) {
          drain(statement.executeQuery());
        } else if (statement.execute()) {
          drain(statement.getResultSet());
        }
      }
    }
    TimeUnit.NANOSECONDS.sleep(hold.toNanos());
    if (!writes) {
      connection.rollback();
    }
  }

  /** Explains a failed operation without the statements' literals, which a database may quote. */
  Failure explain(Exception thrown) {
    return target.explain(
        thrown,
        statements.stream()
            .flatMap(sql -> LITERAL.matcher(sql).results())
            .map(literal -> literal.group(1))
            .flatMap(text -> Stream.of(text, text.replace("''", "'")))
            .filter(text -> text.length() > 2) // Hiding a ' ' or a '1' would shred the message.
            .toList());
  }

  /** Opens a connection outside any pool. */
  Connection connect() throws SQLException {
    Connection connection = target.connect();
    try (Statement statement = connection.createStatement()) {
      String readOnlySql = readOnlySql();
      if (readOnlySql != null) {
        statement.execute(readOnlySql);
      } else if (!writes) {
        connection.setReadOnly(true);
      }
      connection.setAutoCommit(writes);
      return connection;
    } catch (SQLException e) {
      connection.close();
      throw e;
    }
  }

  /** Returns a pool whose connections are like those of {@link #connect}. */
  CisternDataSource pool(int size) {
    CisternDataSource pool = new CisternDataSource();
    pool.setPoolName("bench");
    pool.setJdbcUrl(target.address().url());
    pool.setDriverClassName(target.driver().getClass().getName());
    pool.setUsername(target.address().user());
    pool.setPassword(target.address().password());
    pool.setMaximumPoolSize(size);
    pool.setConnectionInitSql(readOnlySql());
    pool.setReadOnly(!writes && readOnlySql() == null);
    pool.setAutoCommit(writes);
    return pool;
  }

  /** These drivers ignore or refuse JDBC's read-only flag. */
  private @Nullable String readOnlySql() {
    return switch (writes ? "" : target.address().scheme()) {
      case "mariadb", "mysql" -> "SET SESSION TRANSACTION READ ONLY";
      case "sqlite" -> "PRAGMA query_only = 1";
      default -> null;
    };
  }

  private static void drain(ResultSet rows) throws SQLException {
    try (rows) {
      while (rows.next()) {
        // Fetching the rows is part of the work; their content is not.
      }
    }
  }
}
