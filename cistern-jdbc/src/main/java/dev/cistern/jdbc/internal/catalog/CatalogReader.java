package dev.cistern.jdbc.internal.catalog;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.cistern.jdbc.internal.sql.Definition;
import dev.cistern.jdbc.internal.sql.RoutineSummary;
import dev.cistern.jdbc.internal.sql.SqlSyntax;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The queries for one kind of database. Their rows are {@link Definition}s: what triggers the code,
 * a name and a body. They run in auto-commit mode, and need no privilege.
 */
public abstract class CatalogReader {
  /** Stands for the position before the first routine, and after the last. */
  static final long EDGE = 0;

  /** Two values that change whenever a part of the catalogue does, and the count of its entries. */
  record Version(String routines, String dependents, long size) {}

  final Connection connection;
  final SqlSyntax syntax;

  CatalogReader(Connection connection, SqlSyntax syntax) {
    this.connection = connection;
    this.syntax = syntax;
  }

  /** Returns null for a database that has no code which could change a session. */
  public static @Nullable CatalogReader of(Connection connection, SqlSyntax syntax) {
    return switch (syntax) {
      case POSTGRESQL -> new PostgresCatalogReader(connection);
      case MYSQL -> new MySqlCatalogReader(connection);
      case H2 -> new H2CatalogReader(connection);
      case GENERIC -> GenericCatalogReader.find(connection);
      case SQLITE -> null;
    };
  }

  abstract Version version() throws SQLException;

  /** Adds some of the routines after a position, and returns the position to go on from. */
  abstract long readRoutines(long after, List<RoutineSummary> to) throws SQLException;

  /** Adds what runs code without being called: views, triggers, defaults and the like. */
  abstract void readDependents(List<RoutineSummary> to) throws SQLException;

  /** Returns whether every routine is listed, whatever the user's privileges. */
  boolean listsEveryRoutine() {
    return true;
  }

  final Version version(String query) throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet row = statement.executeQuery(query)) {
      row.next();
      return new Version(
          String.valueOf(row.getString(1)), String.valueOf(row.getString(2)), row.getLong(3));
    }
  }

  /** Returns the fourth column of the last row, which is a position. */
  @CanIgnoreReturnValue
  final long read(String query, List<RoutineSummary> to) throws SQLException {
    long position = EDGE;
    try (Statement statement = connection.createStatement();
        ResultSet rows = statement.executeQuery(query)) {
      boolean paged = rows.getMetaData().getColumnCount() > 3;
      while (rows.next()) {
        Definition.Trigger trigger = Definition.Trigger.valueOf(rows.getString(1));
        to.add(
            new RoutineSummary(
                new Definition(trigger, rows.getString(2), rows.getString(3)), syntax));
        position = paged ? rows.getLong(4) : EDGE;
      }
    }
    return position;
  }
}
