package dev.cistern.jdbc.internal.catalog;

import dev.cistern.jdbc.internal.sql.Definition;
import dev.cistern.jdbc.internal.sql.RoutineSummary;
import dev.cistern.jdbc.internal.sql.SqlSyntax;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** MariaDB and MySQL, which show a user only what it has privileges on. */
final class MySqlCatalogReader extends CatalogReader {
  /** Overrides sql_select_limit. */
  private static final String ALL_ROWS = " LIMIT 18446744073709551615";

  private static final String ROUTINE_TABLE = "information_schema.ROUTINES";
  private static final String TRIGGERS =
      "information_schema.TRIGGERS WHERE TRIGGER_SCHEMA <> 'sys'";
  private static final String VIEWS =
      "information_schema.VIEWS WHERE TABLE_SCHEMA NOT IN ('sys', 'mysql', 'information_schema')";
  private static final String VERSION =
      """
      SELECT CONCAT(r.n, ':', r.h), CONCAT_WS(':', t.n, t.h, v.n, v.h), r.n + t.n + v.n FROM
        (SELECT COUNT(*) n, IFNULL(SUM(CRC32(CONCAT_WS(':', CRC32(ROUTINE_NAME), LAST_ALTERED, CRC32(ROUTINE_DEFINITION)))), 0) h FROM %s) r,
        (SELECT COUNT(*) n, SUM(CRC32(CONCAT_WS(':', CRC32(EVENT_OBJECT_TABLE), CRC32(ACTION_STATEMENT)))) h FROM %s) t,
        (SELECT COUNT(*) n, SUM(CRC32(CONCAT(CRC32(TABLE_NAME), CRC32(VIEW_DEFINITION)))) h FROM %s) v LIMIT 1
      """
          .formatted(ROUTINE_TABLE, TRIGGERS, VIEWS);

  // The parameters are declared, to tell them from settings. Drivers pass one that is not IN
  // through a user variable.
  private static final String ROUTINES =
      """
      SELECT 'CALL', r.ROUTINE_NAME,
        IF(r.SQL_MODE LIKE '%ORACLE%' OR r.ROUTINE_BODY <> 'SQL' OR p.outputs > 0, NULL,
          CONCAT('DECLARE ', IFNULL(CONVERT(p.names USING utf8mb4), ''), ';', CONVERT(r.ROUTINE_DEFINITION USING utf8mb4)))
      FROM information_schema.ROUTINES r LEFT JOIN (
        SELECT SPECIFIC_SCHEMA s, SPECIFIC_NAME n, GROUP_CONCAT(PARAMETER_NAME) names, SUM(PARAMETER_MODE <> 'IN') outputs
        FROM information_schema.PARAMETERS GROUP BY SPECIFIC_SCHEMA, SPECIFIC_NAME) p
      ON p.s = r.ROUTINE_SCHEMA AND p.n = r.ROUTINE_NAME
      """;

  /** These list a trigger without its body, where others hide it. */
  private static final Pattern LISTS_EVERY_TRIGGER =
      Pattern.compile("(^|-)(10\\.11\\.(19|[2-9]\\d)|(11\\.8|1[2-9]\\.\\d+)\\.\\d+)-.*MariaDB");

  private static final Pattern GRANT = Pattern.compile("GRANT (.+?) ON (\\S+) TO ");
  private static final Pattern WRITES = Pattern.compile("INSERT|UPDATE|DELETE");

  MySqlCatalogReader(Connection connection) {
    super(connection, SqlSyntax.MYSQL);
  }

  @Override
  Version version() throws SQLException {
    return version(VERSION);
  }

  @Override
  long readRoutines(long after, List<RoutineSummary> to) throws SQLException {
    return read(ROUTINES + ALL_ROWS, to);
  }

  @Override
  void readDependents(List<RoutineSummary> to) throws SQLException {
    read(
        "SELECT 'TABLE_WRITE', EVENT_OBJECT_TABLE, IF(SQL_MODE LIKE '%ORACLE%', NULL, ACTION_STATEMENT) FROM "
            + TRIGGERS
            + ALL_ROWS,
        to);
    read("SELECT 'NAME', TABLE_NAME, NULLIF(VIEW_DEFINITION, '') FROM " + VIEWS + ALL_ROWS, to);
    if (!LISTS_EVERY_TRIGGER.matcher(connection.getMetaData().getDatabaseProductVersion()).find()
        && writesWithoutSeeingTriggers()) {
      String name = "a trigger that the user cannot see without the TRIGGER privilege";
      to.add(new RoutineSummary(new Definition(Definition.Trigger.WRITE, name, null), syntax));
    }
  }

  private boolean writesWithoutSeeingTriggers() throws SQLException {
    Set<String> writes = new HashSet<>();
    Set<String> sees = new HashSet<>();
    try (Statement statement = connection.createStatement();
        ResultSet rows = statement.executeQuery("SHOW GRANTS")) {
      while (rows.next()) {
        Matcher grant = GRANT.matcher(rows.getString(1));
        if (!grant.lookingAt()) {
          continue;
        }
        if (grant.group(1).contains("TRIGGER") || grant.group(1).equals("ALL PRIVILEGES")) {
          sees.add(grant.group(2));
        } else if (WRITES.matcher(grant.group(1)).find()) {
          writes.add(grant.group(2));
        }
      }
    }
    return !sees.contains("*.*")
        && writes.stream()
            .anyMatch(
                on ->
                    !sees.contains(on)
                        && !sees.contains(on.substring(0, on.lastIndexOf('.') + 1) + "*"));
  }

  @Override
  boolean listsEveryRoutine() {
    return false;
  }
}
