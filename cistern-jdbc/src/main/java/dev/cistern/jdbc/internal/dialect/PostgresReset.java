package dev.cistern.jdbc.internal.dialect;

import static java.util.stream.Collectors.joining;

import dev.cistern.jdbc.internal.sql.SessionChange;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import dev.cistern.jdbc.internal.sql.SqlHint;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Collections;
import java.util.EnumSet;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The SQL that takes a PostgreSQL session back to how it was after initialisation.
 *
 * <p>It wipes the session, then sets what was recorded, the role last. It is not {@code DISCARD
 * ALL}, which would also drop the driver's prepared statements and cannot share a transaction.
 */
public final class PostgresReset {
  // RESET ALL comes first, to be rid of the borrower's statement_timeout and search_path.
  private static final String WIPE =
      "RESET ALL; SET SESSION AUTHORIZATION DEFAULT; CLOSE ALL; UNLISTEN *; DISCARD TEMP; DISCARD SEQUENCES; ";
  private static final String DEALLOCATIONS =
      "SELECT pg_catalog.string_agg(pg_catalog.format('DEALLOCATE %I;', name), '') FROM pg_catalog.pg_prepared_statements WHERE from_sql";
  private static final String DEALLOCATE_IN_PLACE =
      "DO $$BEGIN EXECUTE coalesce((" + DEALLOCATIONS + "), ''); END$$; ";

  // The server does not list custom settings. Their names have a dot, and stand in the init SQL.
  private static final Pattern DOTTED = Pattern.compile("(?<!\\w)\\w++(?:\\.\\w++)++");
  private static final String SNAPSHOT =
      """
      WITH setting(name, value) AS (
        SELECT name, setting FROM pg_catalog.pg_settings
        WHERE source = 'session' AND name NOT IN
          ('transaction_isolation', 'transaction_read_only', 'transaction_deferrable')
        UNION
        SELECT name, current_setting(name, true) FROM unnest(string_to_array(?::text, ',')) name)
      SELECT
        (SELECT string_agg(format('SELECT pg_catalog.set_config(%L, %L, false);', name, value), '')
         FROM setting WHERE value IS NOT NULL),
        format('SET SESSION AUTHORIZATION %I; SET ROLE %L', session_user, current_setting('role')),
        pg_my_temp_schema() <> 0,
        (SELECT to_json(d) ->> 'dathasloginevt' = 'true' FROM pg_catalog.pg_database d WHERE datname = current_database()),
        (SELECT has_language_privilege(oid, 'USAGE') FROM pg_catalog.pg_language WHERE lanname = 'plpgsql'),
        current_setting('server_version_num')::int < 130000 AND NOT pg_is_in_recovery()
      """;
  private static final Set<SessionChange> RECORDED =
      EnumSet.of(SessionChange.SETTING, SessionChange.ROLE);
  private static final Set<SessionChange> MAY_PREPARE =
      EnumSet.of(SessionChange.PREPARE, SessionChange.INDIRECT, SessionChange.OPAQUE);

  final boolean hasInitialTables;
  private final boolean replays;
  private final String restore;
  private final String deallocateInPlace;

  /** Before version 13, an UNLISTEN after a savepoint overlooks a LISTEN before that savepoint. */
  private final String beforeUnlisten;

  /** Undoes a change to settings alone; null if the recorded ones may take another role to set. */
  private final @Nullable String settingsOnly;

  /** Records the session as it is now. */
  public PostgresReset(Connection connection, Dialect.Setup setup) throws SQLException {
    String init = Objects.requireNonNullElse(setup.initSql(), "");
    try (PreparedStatement snapshot = connection.prepareStatement(SNAPSHOT)) {
      snapshot.setString(
          1, DOTTED.matcher(init).results().map(MatchResult::group).collect(joining(",")));
      try (ResultSet row = snapshot.executeQuery()) {
        row.next();
        if (row.getBoolean(4) && setup.loginMayChange()) {
          throw Dialect.cannotReset("a reset would lose what the login trigger may set");
        }
        // The second also drops the driver's statements, which it then prepares again.
        deallocateInPlace = row.getBoolean(5) ? DEALLOCATE_IN_PLACE : "DEALLOCATE ALL; ";
        beforeUnlisten = row.getBoolean(6) ? "LISTEN cistern_reset; " : "";
        hasInitialTables = !init.isEmpty() && row.getBoolean(3);
        replays = hasInitialTables || !isRecorded(init, setup.effects());
        restore =
            Objects.requireNonNullElse(row.getString(1), "")
                + (replays ? init + "\n;" : "")
                + row.getString(2);
        settingsOnly =
            replays || setup.effects().has(SessionChange.ROLE)
                ? null
                : "RESET ALL; " + Objects.requireNonNullElse(row.getString(1), "");
      }
    }
  }

  /** Objects, locks and settings with a computed name come back only if the init SQL runs again. */
  private static boolean isRecorded(String init, SqlEffects effects) {
    return RECORDED.containsAll(effects.changes())
        && (effects.mayWrite() || !init.toLowerCase(Locale.ROOT).contains("set_config"));
  }

  /**
   * Takes one round trip, and a second if SQL has prepared statements or the init SQL runs again.
   */
  void run(Connection connection, String unlock, SqlEffects changes) throws SQLException {
    String reset = WIPE + unlock + ";\n" + restore;
    try (Statement statement = connection.createStatement()) {
      if (settingsOnly != null && changes.changes().equals(Set.of(SessionChange.SETTING))) {
        statement.execute(settingsOnly);
      } else if (replays) {
        statement.execute(lastValue(statement, "RESET ALL; " + DEALLOCATIONS) + reset);
      } else if (mayPrepare(changes)) {
        String deallocations = lastValue(statement, reset + ";" + DEALLOCATIONS);
        if (!deallocations.isEmpty()) {
          statement.execute(deallocations);
        }
      } else {
        statement.execute(reset);
      }
    }
  }

  /** Returns a reset in one text, for a session that is another client's after this round trip. */
  public String inOneText(SqlEffects changes) {
    return beforeUnlisten + WIPE + release(changes) + "; " + restore;
  }

  /** Returns the part of that reset which a rollback would not do, and does not undo. */
  public String beforeRollback(SqlEffects changes) {
    return "RESET ALL; SET SESSION AUTHORIZATION DEFAULT; DISCARD SEQUENCES; " + release(changes);
  }

  private String release(SqlEffects changes) {
    return (mayPrepare(changes) ? deallocateInPlace : "")
        + "SELECT pg_catalog.pg_advisory_unlock_all()";
  }

  private static boolean mayPrepare(SqlEffects changes) {
    // What a transaction defines, it may run unnoticed.
    return changes.has(SqlHint.DEFINES) || !Collections.disjoint(changes.changes(), MAY_PREPARE);
  }

  private static String lastValue(Statement statement, String sql) throws SQLException {
    String value = null;
    for (boolean rows = statement.execute(sql);
        rows || statement.getUpdateCount() != -1;
        rows = statement.getMoreResults()) {
      if (rows && statement.getResultSet().next()) {
        value = statement.getResultSet().getString(1);
      }
    }
    return Objects.requireNonNullElse(value, "");
  }
}
