package dev.cistern.jdbc.internal.catalog;

import dev.cistern.jdbc.internal.sql.RoutineSummary;
import dev.cistern.jdbc.internal.sql.SqlSyntax;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/** H2, whose routines and triggers are Java code that may use the connection. */
final class H2CatalogReader extends CatalogReader {
  private static final String ROUTINES =
      "SELECT 'CALL' kind, ROUTINE_NAME name, CAST(NULL AS VARCHAR) body FROM INFORMATION_SCHEMA.ROUTINES";
  private static final String DEPENDENTS =
      """
      SELECT 'NAME' kind, TABLE_NAME name, VIEW_DEFINITION body FROM INFORMATION_SCHEMA.VIEWS
      UNION ALL SELECT 'WRITE', CONCAT('trigger ', TRIGGER_NAME), NULL FROM INFORMATION_SCHEMA.TRIGGERS
      UNION ALL SELECT 'WRITE', CONCAT('constraint ', CONSTRAINT_NAME), CHECK_CLAUSE FROM INFORMATION_SCHEMA.CHECK_CONSTRAINTS
      UNION ALL SELECT 'WRITE', CONCAT('a default of ', TABLE_NAME), CONCAT_WS(',', COLUMN_DEFAULT, COLUMN_ON_UPDATE, GENERATION_EXPRESSION)
      FROM INFORMATION_SCHEMA.COLUMNS WHERE COALESCE(COLUMN_DEFAULT, COLUMN_ON_UPDATE, GENERATION_EXPRESSION) IS NOT NULL
      """;
  private static final String SUMMED =
      "(SELECT COUNT(*) n, CONCAT(COUNT(*), ':', SUM(ORA_HASH(CONCAT(name, body)))) h FROM (%s))";
  private static final String VERSION =
      "SELECT r.h, d.h, r.n + d.n FROM %s r, %s d"
          .formatted(SUMMED.formatted(ROUTINES), SUMMED.formatted(DEPENDENTS));

  H2CatalogReader(Connection connection) {
    super(connection, SqlSyntax.H2);
  }

  @Override
  Version version() throws SQLException {
    return version(VERSION);
  }

  @Override
  long readRoutines(long after, List<RoutineSummary> to) throws SQLException {
    return read(ROUTINES, to);
  }

  @Override
  void readDependents(List<RoutineSummary> to) throws SQLException {
    read(DEPENDENTS, to);
  }
}
