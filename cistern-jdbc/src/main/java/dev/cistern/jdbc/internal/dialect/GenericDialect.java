package dev.cistern.jdbc.internal.dialect;

import dev.cistern.jdbc.internal.driver.DriverSocket;
import dev.cistern.jdbc.internal.sql.SqlSyntax;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A database that Cistern does not know, or a known one whose driver is out of reach. */
final class GenericDialect extends Dialect {
  // The SQLState classes that blame the statement: its syntax, data, constraints or transaction.
  private static final Pattern STATEMENT_AT_FAULT =
      Pattern.compile("(0[27A]|2[1-5]|3[DF]|4[024]|HYT).*");
  private static final Pattern PRIVATE_URL =
      Pattern.compile("(?i).*(:duckdb:(:memory:)?|:h2:(mem:|\\.)|:sqlite:(:memory:)?)(;.*)?");
  private static final Pattern MEMORY_URL = Pattern.compile("(?i)[:=]mem(ory)?\\b");
  private static final int TRANSACTION_IN_PROGRESS = 1568;
  private static final String SQL_SERVER = "Microsoft SQL Server";

  private final String product;
  private final SqlSyntax syntax;
  private final Storage storage;
  private final @Nullable ConnectorHosts hosts;

  GenericDialect(Connection connection, DriverSocket socket, String product, String url) {
    super(connection, socket);
    this.product = product;
    this.syntax = syntaxOf(product);
    this.hosts = syntax == SqlSyntax.MYSQL ? ConnectorHosts.of(connection) : null;
    if (PRIVATE_URL.matcher(url).matches()) {
      storage = Storage.PRIVATE_MEMORY;
    } else {
      storage = MEMORY_URL.matcher(url).find() ? Storage.SHARED_MEMORY : Storage.DURABLE;
    }
  }

  static SqlSyntax syntaxOf(String product) {
    return switch (product) {
      case "PostgreSQL" -> SqlSyntax.POSTGRESQL;
      case "MariaDB", "MySQL" -> SqlSyntax.MYSQL;
      case "H2" -> SqlSyntax.H2;
      case "SQLite" -> SqlSyntax.SQLITE;
      default -> SqlSyntax.GENERIC;
    };
  }

  @Override
  public SqlSyntax syntax() {
    return syntax;
  }

  @Override
  public boolean knowsDriver() {
    return false;
  }

  @Override
  public Storage storage() {
    return storage;
  }

  @Override
  public Object activeSession() throws SQLException {
    return hosts == null ? super.activeSession() : hosts.session();
  }

  @Override
  public boolean turnsByItself() {
    return hosts != null;
  }

  @Override
  public void record(Setup setup) throws SQLException {
    throw cannotReset(
        syntax == SqlSyntax.GENERIC
            ? "Cistern has no reset for this database"
            : "the driver's own connection is out of reach, as with a wrapper, several hosts or an old driver");
  }

  @Override
  public boolean canForgetIds() {
    return syntax == SqlSyntax.MYSQL;
  }

  @Override
  public boolean forgetIds() throws SQLException {
    execute("DO LAST_INSERT_ID(0)");
    return !connection.isReadOnly(); // Or it may have gone to a replica.
  }

  /** Firebird's driver leaves one open. JDBC has a change of the mode commit it. */
  @Override
  public void endOwnTransaction() throws SQLException {
    if (syntax != SqlSyntax.GENERIC) {
      return;
    }
    try {
      connection.setAutoCommit(false);
    } catch (SQLException e) {
      if (isFatal(e)) {
        throw e;
      }
      return; // The database has no transactions.
    }
    connection.setAutoCommit(true);
  }

  @Override
  public boolean endsTransaction(SQLException error) {
    return switch (syntax) {
      case MYSQL -> MySqlProtocolDialect.rollsBack(error);
      case POSTGRESQL -> false; // A savepoint may still save it.
      default -> state(error).startsWith("40");
    };
  }

  @Override
  public boolean survivedError() throws SQLException {
    if (syntax == SqlSyntax.MYSQL) {
      try {
        execute("SET TRANSACTION READ WRITE"); // It is refused inside a transaction.
        return false;
      } catch (SQLException e) {
        if (e.getErrorCode() != TRANSACTION_IN_PROGRESS) {
          throw e;
        }
      }
    }
    return !product.equals(SQL_SERVER) || text("SELECT XACT_STATE()").equals("1");
  }

  /** Where an error spoils the whole transaction, as on PostgreSQL and DuckDB, any query fails. */
  @Override
  public boolean isTransactionFailed() throws SQLException {
    try {
      if (syntax == SqlSyntax.POSTGRESQL) {
        execute("SELECT 1"); // Its isValid passes over a failed transaction.
        return false;
      }
      return !connection.isValid(0);
    } catch (SQLFeatureNotSupportedException e) {
      return false;
    } catch (SQLException e) {
      return true;
    }
  }

  @Override
  public void rollback() throws SQLException {
    if (product.equals(SQL_SERVER) && connection.getAutoCommit()) {
      execute("IF @@TRANCOUNT > 0 ROLLBACK"); // It refuses a bare one outside a transaction.
      return;
    }
    try {
      super.rollback();
    } catch (SQLException e) {
      // These refuse it when no transaction is open, which is all that was wanted.
      if (!connection.getAutoCommit()
          || !(syntax == SqlSyntax.SQLITE || product.equals("DuckDB"))) {
        throw e;
      }
    }
  }

  @Override
  public void restore(ConnectionProperty property, @Nullable Object value) throws SQLException {
    if (property == ConnectionProperty.SCHEMA && syntax == SqlSyntax.POSTGRESQL) {
      throw cannotReset("setSchema cannot bring back a path of several schemas");
    }
    super.restore(property, value);
  }

  @Override
  public boolean isHarmless(SQLException error) {
    return error instanceof SQLFeatureNotSupportedException
        || STATEMENT_AT_FAULT.matcher(state(error)).matches();
  }
}
