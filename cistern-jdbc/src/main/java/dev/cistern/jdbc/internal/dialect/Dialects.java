package dev.cistern.jdbc.internal.dialect;

import dev.cistern.jdbc.internal.driver.DriverSocket;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.SQLException;
import org.slf4j.LoggerFactory;

/** Chooses a dialect. */
public final class Dialects {
  private Dialects() {}

  /** Returns the best dialect for a connection that has just been opened. */
  public static Dialect of(Connection connection, DriverSocket socket) {
    String product = "";
    String url = "";
    try {
      DatabaseMetaData metadata = connection.getMetaData();
      product = String.valueOf(metadata.getDatabaseProductName());
      url = String.valueOf(metadata.getURL());
      return switch (GenericDialect.syntaxOf(product)) {
        case POSTGRESQL -> new PostgresDialect(connection, socket);
        case MYSQL ->
            metadata.getDriverName().startsWith("MariaDB")
                ? new MariaDbConnectorDialect(connection, socket)
                : new MySqlConnectorDialect(connection, socket);
        case H2 -> new H2Dialect(connection, socket);
        case SQLITE -> new SqliteDialect(connection, socket);
        case GENERIC -> new GenericDialect(connection, socket, product, url);
      };
    } catch (SQLException | RuntimeException e) {
      LoggerFactory.getLogger(Dialects.class).debug("The driver is not one that Cistern knows", e);
      return new GenericDialect(connection, socket, product, url);
    }
  }
}
