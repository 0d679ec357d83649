package dev.cistern.jdbc.internal.catalog;

import dev.cistern.jdbc.internal.sql.RoutineSummary;
import dev.cistern.jdbc.internal.sql.SqlSyntax;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/** PostgreSQL. Objects below number 16384 come with the server. */
final class PostgresCatalogReader extends CatalogReader {
  private static final int PAGE = 2000;
  private static final long LAST_BUILT_IN = 16383;

  // Any change to a row gives it another xmin.
  private static final String VERSION =
      """
      SELECT r.version, d.version, r.n + d.n FROM
        (SELECT count(*) n, concat(count(*), ':', sum(xmin::text::int8)) AS version
         FROM pg_catalog.pg_proc WHERE oid > 16383) r,
        (SELECT count(*) n, concat(count(*), ':', sum(x::text::int8)) AS version FROM (
          SELECT xmin FROM pg_catalog.pg_rewrite WHERE oid > 16383
          UNION ALL SELECT xmin FROM pg_catalog.pg_class WHERE oid = ANY (ARRAY(
            SELECT ev_class FROM pg_catalog.pg_rewrite WHERE oid > 16383
            UNION SELECT tgrelid FROM pg_catalog.pg_trigger WHERE NOT tgisinternal
            UNION SELECT inhparent FROM pg_catalog.pg_inherits
            UNION SELECT confrelid FROM pg_catalog.pg_constraint WHERE confdeltype IN ('c', 'n', 'd') OR confupdtype IN ('c', 'n', 'd')))
          UNION ALL SELECT xmin FROM pg_catalog.pg_inherits
          UNION ALL SELECT xmin FROM pg_catalog.pg_trigger WHERE NOT tgisinternal
          UNION ALL SELECT xmin FROM pg_catalog.pg_attrdef
          UNION ALL SELECT xmin FROM pg_catalog.pg_constraint WHERE oid > 16383 AND contype IN ('c', 'f')
          UNION ALL SELECT xmin FROM pg_catalog.pg_type WHERE oid > 16383 AND typdefaultbin IS NOT NULL
          UNION ALL SELECT xmin FROM pg_catalog.pg_policy
          UNION ALL SELECT xmin FROM pg_catalog.pg_operator WHERE oid > 16383
          UNION ALL SELECT xmin FROM pg_catalog.pg_cast WHERE oid > 16383
          UNION ALL SELECT xmin FROM pg_catalog.pg_event_trigger) entries(x)) d
      """;

  // Native code counts as harmless if it is not volatile, or belongs to one of these extensions.
  private static final String ROUTINES =
      """
      SELECT
        CASE WHEN p.pronargs - p.pronargdefaults <= 1 AND (SELECT typtype IN ('c', 'p') FROM pg_catalog.pg_type
          WHERE oid = p.proargtypes[0]) THEN 'NAME' ELSE 'CALL' END,
        p.proname,
        CASE
          WHEN a.aggfnoid IS NOT NULL THEN (
            SELECT string_agg(quote_ident(proname) || '()', ',') FROM pg_catalog.pg_proc
            WHERE oid IN (a.aggtransfn, a.aggfinalfn, a.aggcombinefn, a.aggmtransfn, a.aggminvtransfn, a.aggmfinalfn))
          WHEN l.lanname IN ('sql', 'plpgsql') THEN
            concat(p.prosrc, %s, chr(10), ';', pg_get_expr(p.proargdefaults, 0))
          WHEN l.lanname IN ('c', 'internal') AND (p.provolatile <> 'v' OR p.probin ~
            '/(pgcrypto|uuid-ossp|moddatetime|insert_username|autoinc|pg_stat_statements|vector|postgis[^/]*)$') THEN ''
        END,
        p.oid::int8
      FROM pg_catalog.pg_proc p
      JOIN pg_catalog.pg_language l ON l.oid = p.prolang
      LEFT JOIN pg_catalog.pg_aggregate a ON a.aggfnoid = p.oid
      WHERE p.oid > '%d' ORDER BY p.oid LIMIT %d
      """;

  // It reads the parsed expressions, because the functions that print them wait for table locks.
  // A write to a table also reaches its partitions, and the tables that cascade from it.
  private static final String DEPENDENTS =
      """
      WITH entry(kind, name, tree) AS (
        SELECT CASE ev_type WHEN '1' THEN 'NAME' ELSE 'WRITE' END,
          CASE ev_type WHEN '1' THEN relname::text ELSE 'rule ' || rulename END, concat(ev_action, ev_qual)
        FROM pg_catalog.pg_rewrite r JOIN pg_catalog.pg_class c ON c.oid = ev_class WHERE r.oid > 16383
        UNION ALL SELECT 'TABLE_WRITE', relname, concat(':funcid ', tgfoid, ' ', tgqual)
        FROM pg_catalog.pg_trigger JOIN pg_catalog.pg_class c ON c.oid = tgrelid WHERE NOT tgisinternal
        UNION ALL SELECT 'WRITE', 'a default of ' || adrelid::regclass, adbin::text FROM pg_catalog.pg_attrdef
        UNION ALL SELECT CASE contypid WHEN 0 THEN 'WRITE' ELSE 'ANY_SQL' END, 'constraint ' || conname, conbin::text
        FROM pg_catalog.pg_constraint WHERE oid > 16383 AND contype = 'c'
        UNION ALL SELECT 'WRITE', 'the default of ' || typname, typdefaultbin::text
        FROM pg_catalog.pg_type WHERE oid > 16383 AND typdefaultbin IS NOT NULL
        UNION ALL SELECT 'ANY_SQL', 'policy ' || polname, concat(polqual, polwithcheck) FROM pg_catalog.pg_policy
        UNION ALL SELECT 'ANY_SQL', 'operator ' || oprname, ':funcid ' || oprcode::oid
        FROM pg_catalog.pg_operator WHERE oid > 16383
        UNION ALL SELECT 'ANY_SQL', 'a cast to ' || casttarget::regtype, ':funcid ' || castfunc
        FROM pg_catalog.pg_cast WHERE oid > 16383
        UNION ALL SELECT CASE evtevent WHEN 'login' THEN 'LOGIN' ELSE 'DEFINITION' END, 'event trigger ' || evtname, ':funcid ' || evtfoid
        FROM pg_catalog.pg_event_trigger),
      body(kind, name, calls) AS (
        SELECT kind, name, (
          SELECT string_agg(CASE m[1]
            WHEN 'relid' THEN (SELECT quote_ident(relname) FROM pg_catalog.pg_class WHERE oid = m[2]::oid)
            ELSE (SELECT quote_ident(proname) || '()' FROM pg_catalog.pg_proc
              WHERE oid = m[2]::oid AND (oid > 16383 OR provolatile = 'v')) END, ',')
          FROM (SELECT DISTINCT regexp_matches(tree, ':(funcid|aggfnoid|winfnoid|relid) ([0-9]+)', 'g')) found(m))
        FROM entry)
      SELECT kind, min(name), calls FROM body WHERE calls IS NOT NULL
      GROUP BY kind, calls, CASE WHEN kind IN ('NAME', 'TABLE_WRITE') THEN name END
      UNION SELECT 'TABLE_WRITE', parent.relname, 'UPDATE ' || quote_ident(child.relname)
      FROM (SELECT inhparent, inhrelid FROM pg_catalog.pg_inherits
        UNION SELECT confrelid, conrelid FROM pg_catalog.pg_constraint
        WHERE confdeltype IN ('c', 'n', 'd') OR confupdtype IN ('c', 'n', 'd')) reach(a, b)
      JOIN pg_catalog.pg_class parent ON parent.oid = a JOIN pg_catalog.pg_class child ON child.oid = b
      UNION SELECT 'PLANNING', proname, '' FROM pg_catalog.pg_proc p
      WHERE oid > 16383 AND provolatile = 'i' AND concat(prosrc, %s) ~* 'current_setting'
      """;

  PostgresCatalogReader(Connection connection) {
    super(connection, SqlSyntax.POSTGRESQL);
  }

  @Override
  Version version() throws SQLException {
    return version(VERSION);
  }

  @Override
  long readRoutines(long after, List<RoutineSummary> to) throws SQLException {

    int before = to.size();
    long last = read(ROUTINES.formatted(standardBody(), Math.max(after, LAST_BUILT_IN), PAGE), to);
    return to.size() - before < PAGE ? EDGE : last;
  }

  @Override
  void readDependents(List<RoutineSummary> to) throws SQLException {
    read(DEPENDENTS.formatted(standardBody()), to);
  }

  private String standardBody() throws SQLException {
    return connection.getMetaData().getDatabaseMajorVersion() >= 14
        ? "pg_get_function_sqlbody(p.oid)"
        : "''";
  }
}
