package dev.cistern.jdbc.internal.pgbouncer;

import static java.util.stream.Collectors.joining;

import dev.cistern.internal.monitor.CallSites;
import dev.cistern.jdbc.Pooler;
import dev.cistern.jdbc.SessionReset;
import dev.cistern.jdbc.internal.config.DataSourceConfig;
import dev.cistern.jdbc.internal.driver.DriverConnector;
import dev.cistern.jdbc.internal.sql.IdClauses;
import dev.cistern.jdbc.internal.sql.Routines;
import dev.cistern.jdbc.internal.sql.SessionChange;
import dev.cistern.jdbc.internal.sql.SqlClassifier;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import dev.cistern.jdbc.internal.sql.SqlHint;
import dev.cistern.jdbc.internal.sql.SqlSyntax;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Knows what cannot work where clients share server sessions, and what to use in its place. */
final class UnsupportedSql {
  private static final Logger LOG = LoggerFactory.getLogger(UnsupportedSql.class);
  private static final int MAX_SITES = 1000;

  private static final Map<SessionChange, String> ALTERNATIVES =
      Map.of(
          SessionChange.SETTING, "use SET LOCAL in a transaction, or ALTER ROLE ... SET",
          SessionChange.ROLE, "use SET LOCAL ROLE in a transaction",
          SessionChange.TEMP_OBJECT, "create it ON COMMIT DROP in a transaction",
          SessionChange.SESSION_LOCK, "use pg_advisory_xact_lock in a transaction",
          SessionChange.LISTEN, "listen on a direct URL",
          SessionChange.HELD_CURSOR, "declare it without WITH HOLD, and read it in its transaction",
          SessionChange.PREPARE, "use a PreparedStatement",
          SessionChange.ROUTINE, "call it in a transaction",
          SessionChange.PERMANENT, "use a direct URL");

  /** PgBouncer keeps these for the client, so they would pass from one borrower to the next. */
  static final Set<String> FOLLOW_THE_CLIENT =
      Set.of(
          "application_name",
          "client_encoding",
          "datestyle",
          "intervalstyle",
          "standard_conforming_strings",
          "time zone",
          "timezone");

  private final String poolName;
  final Pooler mode;
  private final boolean strict;
  private final boolean protects;
  private final Set<String> sites = ConcurrentHashMap.newKeySet();

  UnsupportedSql(DataSourceConfig settings, Pooler mode) {
    this.protects = settings.sessionReset() != SessionReset.NEVER;
    this.poolName = settings.poolName();
    this.mode = mode;
    this.strict = settings.strictPooler();
  }

  /** Refuses settings that the pool could apply only by changing a server session. */
  void checkSettings(DataSourceConfig settings, DriverConnector connector) throws SQLException {
    if (settings.schema() != null) {
      throw refusal(
          "schema would stay in a server session that other clients share. Remove it, and make it the role's default: ALTER ROLE ... SET search_path = ...");
    }
    checkOwnSql("connectionInitSql", settings.connectionInitSql());
    checkOwnSql("connectionTestQuery", settings.connectionTestQuery());
    if (settings.sessionReset() == SessionReset.ALWAYS) {
      throw refusal(
          "sessionReset=ALWAYS cannot work, since a reset may reach another server session than the borrower did. Remove it: a change is undone at the end of its transaction.");
    }
    if ("always".equalsIgnoreCase(connector.property("readOnlyMode"))) {
      throw refusal(
          "readOnlyMode=always would leave server sessions read-only for other clients. Remove it; readOnly then applies to each transaction.");
    }
    if (mode == Pooler.STATEMENT && !settings.autoCommit()) {
      throw noTransactions("autoCommit=false");
    }
  }

  private void checkOwnSql(String setting, @Nullable String sql) throws SQLException {
    SqlEffects effects =
        sql == null
            ? SqlEffects.READ
            : Routines.ABSENT.judge(SqlClassifier.of(SqlSyntax.POSTGRESQL).classify(sql));
    boolean keptByPooler =
        effects.changes().equals(Set.of(SessionChange.SETTING))
            && !String.valueOf(sql).toLowerCase(Locale.ROOT).contains("set_config")
            && FOLLOW_THE_CLIENT.containsAll(effects.names(SessionChange.SETTING));
    if (!effects.isClean() && !keptByPooler) {
      throw refusal(
          "%s would change a server session that other clients share: %s. Remove it, and make settings the role's default: ALTER ROLE ... SET ..."
              .formatted(setting, effects));
    }
  }

  /**
   * Refuses a borrower's SQL that would leave something in the server session.
   *
   * @param inTransaction whether it runs in a transaction that stays open after it
   * @return whether the end of its transaction has to undo it
   */
  boolean check(SqlEffects sql, boolean inTransaction) throws SQLException {
    if (mode == Pooler.STATEMENT && sql.begins()) {
      throw noTransactions("BEGIN");
    }
    if (protects
        && !inTransaction
        && sql.has(SqlHint.READS_ID)
        && (!sql.mayWrite() || mode == Pooler.STATEMENT)
        && (IdClauses.readsBeforeItDraws(sql)
            || !(mode == Pooler.STATEMENT
                ? IdClauses.alwaysDraws(sql, false)
                : sql.has(SqlHint.DRAWS_ID)))) {
      throw refusal(
          "lastval and currval outside a transaction would read another client's id. Instead, use RETURNING or getGeneratedKeys.");
    }
    if (sql.isClean()) {
      // What the transaction defines is not in the catalogue that others see.
      return protects && inTransaction && sql.has(SqlHint.DEFINES) && !sql.controlsTransaction();
    }
    if (sql.changes().stream().anyMatch(ALTERNATIVES::containsKey)) {
      String site = CallSites.caller().map(String::valueOf).orElse("an unknown place");
      if (strict) {
        throw refusal(describe(sql, site) + " It was not sent, because strictPooler is on.");
      }
      if (protects && (!inTransaction || sql.has(SessionChange.PERMANENT))) {
        throw refusal(describe(sql, site) + " It was not sent.");
      }
      // Behind a framework, one site runs many statements.
      if (sites.size() < MAX_SITES && sites.add(site + sql.changes())) {
        LOG.warn(
            "{}{}",
            prefix(),
            protects
                ? "what the SQL at %s changes in its session is undone when its transaction ends: %s."
                    .formatted(site, sql)
                : describe(sql, site));
      }
      return protects;
    }
    return protects && (sql.has(SessionChange.INDIRECT) || sql.has(SessionChange.OPAQUE));
  }

  /** Explains why SQL that may change the session is not run. */
  SQLException cannotUndo(SqlEffects changes, String because) {
    return refusal(
        "%s cannot be undone, because %s. Instead, use a direct URL; or set sessionReset=NEVER if it does no harm to other clients."
            .formatted(changes, because));
  }

  private static String describe(SqlEffects sql, String site) {
    return "the SQL at %s would leave %s in a server session, where this client may not find it again and others will. Instead, %s. Give migrations a direct URL."
        .formatted(
            site,
            sql,
            sql.changes().stream()
                .filter(ALTERNATIVES::containsKey)
                .map(ALTERNATIVES::get)
                .collect(joining("; ")));
  }

  SQLException noTransactions(String what) {
    return refusal(
        what
            + " needs a transaction, which the pooler does not allow in that mode. Do without, or run the pooler in transaction mode and set pooler=TRANSACTION.");
  }

  SQLException refusal(String problem) {
    return new SQLFeatureNotSupportedException(prefix() + problem, "0A000");
  }

  private String prefix() {
    return "Pool \"%s\": with pooler=%s, ".formatted(poolName, mode);
  }
}
