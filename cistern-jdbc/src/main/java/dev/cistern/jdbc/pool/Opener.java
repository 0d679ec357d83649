package dev.cistern.jdbc.pool;

import dev.cistern.Deadline;
import dev.cistern.Registration;
import dev.cistern.jdbc.config.Connector;
import dev.cistern.jdbc.config.Settings;
import dev.cistern.jdbc.dialect.Dialect;
import dev.cistern.jdbc.fleet.Membership;
import dev.cistern.jdbc.pooler.PoolerErrors;
import dev.cistern.jdbc.pooler.PoolerPath;
import dev.cistern.jdbc.session.Background;
import dev.cistern.jdbc.session.Interceptor;
import dev.cistern.jdbc.session.Owner;
import dev.cistern.jdbc.session.Session;
import dev.cistern.jdbc.socket.Wire;
import dev.cistern.jdbc.socket.WireFactory;
import dev.cistern.jdbc.sql.Literals;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.sql.Statement;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Connects and initialises, all within the deadline that the engine gives the attempt. */
final class Opener {
  private static final long FIRST_LOGIN_PAUSE_MILLIS = 1000;
  private static final long LONGEST_LOGIN_PAUSE_MILLIS = 10_000;
  private static final Pattern ONE_MYSQL_HOST = Pattern.compile("jdbc:mysql://[^,/?]*([/?].*)?");

  /** A refused login, which is not tried again before its pause is over. */
  private record Refusal(SQLException error, long pauseMillis, Deadline over) {}

  /** Marks a failure after the login, which waiting for the server will not mend. */
  static final class SetUpException extends SQLException {
    private static final long serialVersionUID = 1L;

    SetUpException(String message, SQLException failure, @Nullable Throwable cause) {
      super(message, failure.getSQLState(), failure.getErrorCode(), cause);
    }
  }

  /** Lets a fleet or a pooler have its say on a new connection. */
  interface Admission {
    Interceptor admit(Connection connection) throws SQLException;
  }

  private final Owner owner;
  private final Admission admission;
  private final Connector connector;
  private volatile @Nullable Refusal refusal;

  Opener(Owner owner, Connector connector, Admission admission) {
    this.owner = owner;
    this.admission = admission;
    this.connector = connector;
  }

  Session open() throws SQLException {
    Settings settings = owner.settings();
    Wire wire = new Wire();
    Deadline deadline =
        Deadline.current().orElseGet(() -> Deadline.after(settings.connectTimeout()));
    AtomicReference<@Nullable Connection> opened = new AtomicReference<>();
    Registration limit = deadline.onExpiry(() -> abort(wire, opened.get()));
    try {
      Map<String, String> defaults =
          PoolerPath.withDriverDefaults(defaults(wire, settings), settings, connector);
      Connection connection = logIn(wire, defaults);
      opened.set(connection);
      try {
        Session session =
            initialise(connection, wire, settings, defaults.containsKey("socketTimeout"));
        if (!limit.cancel()) {
          throw new SQLTimeoutException("The connection came too late", "08001");
        }
        return session;
      } catch (SQLException | RuntimeException | Error e) {
        Background.attempt("close a connection", connection::close);
        throw e;
      }
    } catch (SQLException e) {
      // The driver only knows that its socket was closed.
      throw deadline.isExpired()
          ? new SQLTimeoutException("Connecting got no answer within connectTimeout", "08001", e)
          : e;
    } finally {
      limit.cancel();
    }
  }

  /** Lets the next attempt go ahead, since the credentials may have changed. */
  void forgetRefusal() {
    refusal = null;
  }

  private static void abort(Wire wire, @Nullable Connection connection) {
    wire.cut();
    if (connection != null && !wire.hasSocket()) {
      Background.attempt("abort a connection", () -> connection.abort(Runnable::run));
    }
  }

  /** Returns the driver properties that put a hung connect within our reach. */
  private Map<String, String> defaults(Wire wire, Settings settings) {
    String driver = connector.driverClassName();
    boolean ownFactory =
        connector.acceptsProperties()
            && !connector.isSet("socketFactory")
            && connector.canLoad(WireFactory.class);
    long millis =
        settings.connectTimeout().compareTo(Duration.ofDays(1)) < 0
            ? settings.connectTimeout().toMillis()
            : 0;
    if (driver.startsWith("org.postgresql.")) {
      if (ownFactory && !connector.isSet("socketFactoryArg")) {
        return Map.of("socketFactory", Wire.FACTORY, "socketFactoryArg", wire.key());
      }
      return socketTimeout((millis + 999) / 1000);
    }
    if (driver.startsWith("org.mariadb.")) {
      // With a failover mode in the URL the driver would take a closed socket as its cue.
      return ownFactory && String.valueOf(connector.url()).startsWith("jdbc:mariadb://")
          ? Map.of("socketFactory", Wire.FACTORY)
          : Map.of();
    }
    if (driver.startsWith("com.mysql.")) {
      return ownFactory && keepsItsSocket() && Wire.fitsMySql()
          ? Map.of("socketFactory", Wire.MYSQL_FACTORY)
          : socketTimeout(millis);
    }
    return Map.of();
  }

  /** Returns whether MySQL's driver is set up for one host, and not to reconnect by itself. */
  private boolean keepsItsSocket() {
    return ONE_MYSQL_HOST.matcher(String.valueOf(connector.url())).matches()
        && !connector.isSet("autoReconnect");
  }

  private Map<String, String> socketTimeout(long value) {
    return connector.url() == null || connector.isSet("socketTimeout")
        ? Map.of()
        : Map.of("socketTimeout", Long.toString(value));
  }

  /** Pauses after a refused login, since servers lock out accounts and hosts that keep trying. */
  private Connection logIn(Wire wire, Map<String, String> defaults) throws SQLException {
    Refusal last = refusal;
    if (last != null && !last.over.isExpired()) {
      throw last.error;
    }
    try {
      Connection connection = wire.connect(() -> connector.connect(defaults));
      refusal = null;
      return connection;
    } catch (SQLException e) {
      if (String.valueOf(e.getSQLState()).startsWith("28")) {
        long pause =
            last == null
                ? FIRST_LOGIN_PAUSE_MILLIS
                : Math.min(2 * last.pauseMillis, LONGEST_LOGIN_PAUSE_MILLIS);
        refusal = new Refusal(e, pause, Deadline.after(Duration.ofMillis(pause)));
      }
      throw PoolerErrors.ofLogin(e);
    }
  }

  private Session initialise(
      Connection opened, Wire wire, Settings settings, boolean liftSocketTimeout)
      throws SQLException {
    Connection connection;
    Interceptor interceptor;
    try {
      // So that the init SQL is committed, and no rollback can take the set-up back.
      if (!opened.getAutoCommit()) {
        opened.setAutoCommit(true);
      }
      interceptor = admission.admit(opened);
      connection = interceptor.wrap(opened);
      if (liftSocketTimeout || settings.networkTimeoutMillis() > 0) {
        connection.setNetworkTimeout(Runnable::run, settings.networkTimeoutMillis());
      }
      if (settings.readOnly() && !connection.isReadOnly()) {
        connection.setReadOnly(true);
      }
      if (settings.isolation().isPresent()) {
        connection.setTransactionIsolation(settings.isolation().getAsInt());
      }
      if (settings.catalog() != null) {
        connection.setCatalog(settings.catalog());
      }
      if (settings.schema() != null) {
        connection.setSchema(settings.schema());
      }
    } catch (Membership.Refusal noPermit) {
      throw noPermit;
    } catch (SQLException e) {
      throw new SetUpException("A new connection refused its settings: " + e.getMessage(), e, e);
    }
    if (settings.connectionInitSql() != null) {
      runInitSql(connection, settings.connectionInitSql());
    }
    return new Session(owner, connection, Dialect.of(connection, wire), interceptor);
  }

  private static void runInitSql(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    } catch (SQLException e) {
      // The message goes to the log, and servers quote the statement.
      String message = Literals.mask(sql, String.valueOf(e.getMessage()));
      throw new SetUpException("connectionInitSql failed: " + message, e, null);
    }
  }
}
