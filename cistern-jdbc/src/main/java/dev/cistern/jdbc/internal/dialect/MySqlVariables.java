package dev.cistern.jdbc.internal.dialect;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.cistern.jdbc.internal.sql.SessionChange;
import dev.cistern.jdbc.internal.sql.SqlClassifier;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import dev.cistern.jdbc.internal.sql.SqlSyntax;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The variables of a MariaDB or MySQL session that the reset command would lose. */
final class MySqlVariables {
  private static final Pattern ALWAYS_SET =
      Pattern.compile("character_set_(client|connection|results)|collation_connection");
  // They may differ from the global value without having been set, and most cannot be.
  private static final Pattern NEVER_SET =
      Pattern.compile(
          "autocommit|.*_database|max_allowed_packet|max_user_connections|net_buffer_length|(?!session_track).*gtid.*|(slave|sql)_.*skip_counter|max_relay_log_size|sql_select_limit");
  private static final Pattern TRANSACTION_MODES =
      Pattern.compile("(tx|transaction)_(isolation|read_only)");
  private static final String NO_LIMIT = "18446744073709551615";

  final String database;

  /** What follows SET. */
  final String assignments;

  /**
   * Reads them.
   *
   * @param driverInitSql what the driver has run after the login
   * @param init the effects of the pool's init SQL
   */
  MySqlVariables(Dialect session, boolean mariaDbServer, String driverInitSql, SqlEffects init)
      throws SQLException {
    Map.Entry<String, String> first =
        session
            .pairs("SELECT CONCAT(@@session.sql_select_limit), DATABASE() LIMIT 1")
            .entrySet()
            .iterator()
            .next();
    database = first.getValue();
    boolean limited = !first.getKey().equals(NO_LIMIT);
    if (limited) {
      session.execute("SET sql_select_limit = " + NO_LIMIT);
    }
    Map<String, String> global = session.pairs("SHOW GLOBAL VARIABLES");
    SqlClassifier classifier = SqlClassifier.of(SqlSyntax.MYSQL);
    SqlEffects all =
        init.merge(classifier.classify(driverInitSql))
            .merge(classifier.classify(global.getOrDefault("init_connect", "")));
    List<String> names =
        settings(session.pairs("SHOW SESSION VARIABLES"), global, all.names(SessionChange.SETTING));
    (mariaDbServer
            ? session
                .pairs("SELECT VARIABLE_NAME, '' FROM information_schema.USER_VARIABLES")
                .keySet()
            : all.names(SessionChange.VARIABLE))
        .forEach(name -> names.add("@" + Dialect.quoted(name, "`")));
    String limit = "sql_select_limit = " + first.getKey();
    assignments = assignments(session.connection, names) + ", " + limit;
    if (limited) {
      session.execute("SET " + limit);
    }
  }

  /** One that was set to the global value has to keep it when that changes. */
  private static List<String> settings(
      Map<String, String> session, Map<String, String> global, Set<String> named) {
    List<String> names = new ArrayList<>();
    // In the order of their names, so that a collation comes after its character set.
    new TreeMap<>(session)
        .forEach(
            (name, value) -> {
              boolean set =
                  !value.equals(global.getOrDefault(name, value))
                      || named.contains(name)
                      || (named.contains("transaction")
                          && TRANSACTION_MODES.matcher(name).matches());
              if (set ? !NEVER_SET.matcher(name).matches() : ALWAYS_SET.matcher(name).matches()) {
                names.add("@@session." + name);
              }
            });
    return names;
  }

  private static String assignments(Connection connection, List<String> variables)
      throws SQLException {
    String columns =
        variables.stream()
            .map(name -> name + ", " + (name.startsWith("@@") ? "NULL" : "COLLATION(" + name + ")"))
            .collect(joining(", "));
    try (Statement statement = connection.createStatement();
        ResultSet row = statement.executeQuery("SELECT " + columns)) {
      row.next();
      StringJoiner assignments = new StringJoiner(", ");
      for (int i = 0; i < variables.size(); i++) {
        Object value = row.getObject(2 * i + 1);
        String collation = row.getString(2 * i + 2);
        assignments.add(
            variables.get(i)
                + " = "
                + (value instanceof String && collation != null
                    ? "CONVERT(%s USING %s) COLLATE %s"
                        .formatted(literal(value), collation.replaceFirst("_.*", ""), collation)
                    : literal(value)));
      }
      return assignments.toString();
    }
  }

  /** Writes text in hexadecimal, which reads the same in every SQL mode and character set. */
  private static String literal(@Nullable Object value) {
    if (value instanceof byte[] bytes) {
      return "X'" + HexFormat.of().formatHex(bytes) + "'";
    }
    if (value instanceof String text) {
      return "_utf8mb4 " + literal(text.getBytes(UTF_8));
    }
    return String.valueOf(value);
  }
}
