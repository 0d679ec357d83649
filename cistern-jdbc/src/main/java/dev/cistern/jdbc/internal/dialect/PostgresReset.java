package dev.cistern.jdbc.internal.dialect;

import dev.cistern.jdbc.internal.sql.SessionChange;
import dev.cistern.jdbc.internal.sql.SqlClassifier;
import dev.cistern.jdbc.internal.sql.SqlSyntax;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The SQL that takes a PostgreSQL session back to how it was after initialisation, in one round
 * trip and one implicit transaction.
 *
 * <p>It wipes the session, then sets what was recorded, the role last. It is not {@code DISCARD
 * ALL}, which would also drop the driver's prepared statements and cannot share a transaction. Its
 * text never changes, or the driver would drop those statements itself.
 */
final class PostgresReset {
  // RESET ALL comes first, to be rid of the borrower's statement_timeout and search_path.
  private static final String WIPE =
      """
      RESET ALL; SET SESSION AUTHORIZATION DEFAULT; CLOSE ALL; UNLISTEN *;
      DISCARD TEMP; DISCARD SEQUENCES;
      DO $$DECLARE n text; BEGIN
        FOR n IN SELECT name FROM pg_catalog.pg_prepared_statements WHERE from_sql LOOP
          EXECUTE pg_catalog.format('DEALLOCATE %I', n);
        END LOOP;
      END$$;
      """;

  // The server does not list custom settings. Their names have a dot, and stand in the init SQL or
  // in a routine that it calls.
  private static final String SNAPSHOT =
      """
      WITH init(text) AS (SELECT lower(?::text)),
      source(text) AS (
        SELECT text FROM init
        UNION ALL
        SELECT lower(prosrc) FROM pg_catalog.pg_proc WHERE proname IN (
          SELECT (regexp_matches(text, '(\\w+)"?\\s*\\(', 'g'))[1]::name FROM init)),
      setting(name, value) AS (
        SELECT name, setting FROM pg_catalog.pg_settings
        WHERE source = 'session' AND name NOT IN
          ('transaction_isolation', 'transaction_read_only', 'transaction_deferrable')
        UNION
        SELECT name, current_setting(name, true)
        FROM (SELECT (regexp_matches(text, '\\w+(?:\\.\\w+)+', 'g'))[1] AS name FROM source) dotted)
      SELECT
        (SELECT string_agg(format('SELECT pg_catalog.set_config(%L, %L, false);', name, value), '')
         FROM setting WHERE value IS NOT NULL),
        format('SET SESSION AUTHORIZATION %I; SET ROLE %L', session_user, current_setting('role')),
        format('SELECT pg_catalog.set_config(''search_path'', %L, false)',
          current_setting('search_path')),
        pg_my_temp_schema() <> 0
          OR EXISTS (SELECT FROM pg_listening_channels())
          OR EXISTS (SELECT FROM pg_catalog.pg_prepared_statements WHERE from_sql)
          OR EXISTS (SELECT FROM pg_catalog.pg_cursors WHERE is_holdable)
      """;

  private final String sql;
  private final String searchPathSql;

  /** Records the session as it is now. */
  PostgresReset(Connection connection, @Nullable String initSql) throws SQLException {
    try (PreparedStatement snapshot = connection.prepareStatement(SNAPSHOT)) {
      snapshot.setString(1, Objects.requireNonNullElse(initSql, ""));
      try (ResultSet row = snapshot.executeQuery()) {
        row.next();
        String settings = Objects.requireNonNullElse(row.getString(1), "");
        // Objects and locks cannot be recorded. Only to get those back does the init SQL run again.
        boolean replay = initSql != null && (row.getBoolean(4) || takesLock(initSql));
        sql = settings + (replay ? initSql + "\n;" : "") + row.getString(2);
        searchPathSql = row.getString(3);
      }
    }
  }

  private static boolean takesLock(String initSql) {
    return SqlClassifier.of(SqlSyntax.POSTGRESQL).classify(initSql).has(SessionChange.SESSION_LOCK);
  }

  String sql(String unlock) {
    return WIPE + unlock + ";\n" + sql;
  }

  String searchPathSql() {
    return searchPathSql;
  }
}
