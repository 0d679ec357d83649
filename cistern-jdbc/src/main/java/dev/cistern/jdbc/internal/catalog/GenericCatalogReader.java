package dev.cistern.jdbc.internal.catalog;

import dev.cistern.jdbc.internal.sql.Definition;
import dev.cistern.jdbc.internal.sql.Definition.Trigger;
import dev.cistern.jdbc.internal.sql.RoutineSummary;
import dev.cistern.jdbc.internal.sql.SqlSyntax;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A database whose routines Cistern cannot read. Every call counts as a change there, so this finds
 * only what SQL can reach without one, and takes all of that for harmful.
 *
 * <p>A query's rows are a kind and a name. The kind is a {@link Trigger}; or {@code FUNCTION},
 * which any view and any write may run; or {@code VIEW}, which counts only beside a function.
 */
final class GenericCatalogReader extends CatalogReader {
  /** These have procedures, but no triggers, and their queries change no session. */
  private static final Set<String> HARMLESS = Set.of("Snowflake", "Redshift");

  /** Takes the kind of a function, which a policy may run in a database that is not known. */
  private static final String STANDARD =
      """
      SELECT 'WRITE', TRIGGER_NAME FROM INFORMATION_SCHEMA.TRIGGERS
      UNION ALL SELECT 'WRITE', TABLE_NAME FROM INFORMATION_SCHEMA.TABLES WHERE TABLE_TYPE = 'GLOBAL TEMPORARY'
      UNION ALL SELECT 'VIEW', TABLE_NAME FROM INFORMATION_SCHEMA.VIEWS WHERE TABLE_SCHEMA <> 'INFORMATION_SCHEMA'
      UNION ALL SELECT '%s', ROUTINE_NAME FROM INFORMATION_SCHEMA.ROUTINES
      WHERE ROUTINE_TYPE = 'FUNCTION' AND ROUTINE_SCHEMA <> 'INFORMATION_SCHEMA'
      """;

  private static final String DERBY =
      """
      SELECT 'WRITE', TRIGGERNAME FROM SYS.SYSTRIGGERS
      UNION ALL SELECT 'VIEW', TABLENAME FROM SYS.SYSTABLES WHERE CAST(TABLETYPE AS CHAR(1)) = 'V'
      UNION ALL SELECT 'FUNCTION', a.ALIAS FROM SYS.SYSALIASES a JOIN SYS.SYSSCHEMAS s ON s.SCHEMAID = a.SCHEMAID
      WHERE CAST(a.ALIASTYPE AS CHAR(1)) IN ('F', 'G') AND CAST(s.SCHEMANAME AS VARCHAR(128)) NOT IN ('SYSCS_UTIL', 'SYSIBM')
      """;

  // Triggers from 8192 are those of connections, then of transactions. Dependent 3 is a computed
  // column, and relation 4 a temporary table that outlasts the commit.
  private static final String FIREBIRD =
      """
      SELECT IIF(RDB$TRIGGER_TYPE BETWEEN 8194 AND 8196, 'ANY_SQL', 'WRITE'), RDB$TRIGGER_NAME FROM RDB$TRIGGERS
      WHERE RDB$SYSTEM_FLAG = 0 AND RDB$TRIGGER_TYPE NOT IN (8192, 8193)
      UNION ALL SELECT IIF(RDB$RELATION_TYPE = 4, 'WRITE', 'VIEW'), RDB$RELATION_NAME FROM RDB$RELATIONS WHERE RDB$RELATION_TYPE IN (1, 4) AND RDB$SYSTEM_FLAG = 0
      UNION ALL SELECT 'FUNCTION', RDB$RELATION_NAME FROM RDB$RELATIONS WHERE RDB$VIEW_SOURCE CONTAINING 'SET_CONTEXT'
      UNION ALL SELECT 'WRITE', RDB$TRIGGER_NAME FROM RDB$TRIGGERS WHERE RDB$TRIGGER_SOURCE CONTAINING 'SET_CONTEXT' AND RDB$SYSTEM_FLAG <> 0
      UNION ALL SELECT 'NAME', RDB$PROCEDURE_NAME FROM RDB$PROCEDURES WHERE RDB$SYSTEM_FLAG = 0
      UNION ALL SELECT 'ANY_SQL', RDB$FIELD_NAME FROM RDB$FIELDS WHERE RDB$COMPUTED_SOURCE CONTAINING 'SET_CONTEXT'
      UNION ALL SELECT IIF(RDB$DEPENDENT_TYPE = 3, 'ANY_SQL', 'FUNCTION'), RDB$DEPENDED_ON_NAME FROM RDB$DEPENDENCIES
      WHERE RDB$DEPENDED_ON_TYPE IN (5, 15) AND RDB$DEPENDENT_TYPE IN (1, 2, 3, 4)
      """;

  // A trigger's own settings and temporary tables end with it, and a function can have none.
  private static final String SQL_SERVER =
      """
      SELECT CASE WHEN o.type IN ('TR', 'TA') THEN 'WRITE' WHEN o.type = 'V' THEN 'VIEW' ELSE 'FUNCTION' END, o.name
      FROM sys.objects o LEFT JOIN sys.sql_modules m ON m.object_id = o.object_id
      WHERE o.is_ms_shipped = 0 AND (o.type = 'V' OR (o.type IN ('TR', 'TA', 'FN', 'TF', 'FS', 'FT') AND (m.definition IS NULL OR EXISTS (
        SELECT 1 FROM (VALUES ('exec'), ('context_info'), ('open'), ('##')) risky(word) WHERE CHARINDEX(word, LOWER(m.definition)) > 0))))
      """;

  // A function needs no parentheses, and a view may call one that the user cannot see.
  private static final String ORACLE =
      """
      WITH made AS (SELECT username FROM all_users WHERE oracle_maintained = 'N')
      SELECT 'WRITE', trigger_name FROM all_triggers WHERE owner IN (SELECT username FROM made) AND base_object_type IN ('TABLE', 'VIEW') AND status = 'ENABLED'
      UNION ALL SELECT 'WRITE', table_name FROM all_tables WHERE owner IN (SELECT username FROM made) AND duration = 'SYS$SESSION'
      UNION ALL SELECT 'NAME', object_name FROM all_objects WHERE owner IN (SELECT username FROM made) AND object_type IN ('VIEW', 'FUNCTION', 'PACKAGE')
      UNION ALL SELECT 'NAME', synonym_name FROM all_synonyms WHERE table_owner IN (SELECT username FROM made)
      AND (table_owner, table_name) NOT IN (SELECT owner, table_name FROM all_tables UNION ALL SELECT sequence_owner, sequence_name FROM all_sequences)
      UNION ALL SELECT 'ANY_SQL', policy_name FROM all_policies WHERE object_owner IN (SELECT username FROM made)
      """;

  private record Row(String kind, String name) {}

  private final String query;

  /** From the latest {@link #version}, which every reading follows. */
  private List<Row> rows = List.of();

  private GenericCatalogReader(Connection connection, String query) {
    super(connection, SqlSyntax.GENERIC);
    this.query = query;
  }

  /** Returns null for a database that has no stored code. */
  static @Nullable CatalogReader find(Connection connection) {
    String product = "";
    try {
      DatabaseMetaData database = connection.getMetaData();
      product = String.valueOf(database.getDatabaseProductName());
      if (HARMLESS.contains(product) || !database.supportsStoredProcedures()) {
        return null;
      }
    } catch (SQLException | RuntimeException e) {
      // The standard's catalogue is tried, and a failure there is reported.
    }
    return new GenericCatalogReader(
        connection,
        switch (product) {
          case "Apache Derby" -> DERBY;
          case "HSQL Database Engine" -> STANDARD.formatted("FUNCTION");
          case "Microsoft SQL Server" -> SQL_SERVER;
          case "Oracle" -> ORACLE;
          default -> product.startsWith("Firebird") ? FIREBIRD : STANDARD.formatted("ANY_SQL");
        });
  }

  @Override
  Version version() throws SQLException {
    rows = queryRows();
    return new Version("", rows.toString(), 0);
  }

  @Override
  long readRoutines(long after, List<RoutineSummary> to) {
    return EDGE;
  }

  @Override
  void readDependents(List<RoutineSummary> to) {
    boolean hasFunction = rows.stream().anyMatch(row -> row.kind.equals("FUNCTION"));
    for (Row row : rows) {
      Trigger trigger =
          switch (row.kind) {
            case "FUNCTION" -> Trigger.WRITE;
            case "VIEW" -> hasFunction ? Trigger.NAME : null;
            default -> Trigger.valueOf(row.kind);
          };
      if (trigger != null) {
        to.add(new RoutineSummary(new Definition(trigger, row.name, null), syntax));
      }
    }
  }

  private List<Row> queryRows() throws SQLException {
    List<Row> found = new ArrayList<>();
    try (Statement statement = connection.createStatement();
        ResultSet result = statement.executeQuery(query)) {
      while (result.next()) {
        found.add(new Row(result.getString(1).strip(), result.getString(2).strip()));
      }
    } catch (RuntimeException e) {
      throw new SQLException("The driver failed", e);
    }
    found.sort(Comparator.comparing(Row::name).thenComparing(Row::kind));
    return found;
  }
}
