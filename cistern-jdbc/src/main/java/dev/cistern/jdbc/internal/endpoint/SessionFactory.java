package dev.cistern.jdbc.internal.endpoint;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.cistern.Deadline;
import dev.cistern.Registration;
import dev.cistern.internal.util.Backoff;
import dev.cistern.internal.util.Nanos;
import dev.cistern.jdbc.SessionReset;
import dev.cistern.jdbc.internal.config.DataSourceConfig;
import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.dialect.Dialects;
import dev.cistern.jdbc.internal.dialect.ResetProof;
import dev.cistern.jdbc.internal.driver.DriverConnector;
import dev.cistern.jdbc.internal.driver.DriverSocket;
import dev.cistern.jdbc.internal.driver.SocketProperties;
import dev.cistern.jdbc.internal.fleet.PermitIssuer;
import dev.cistern.jdbc.internal.pgbouncer.PoolerErrors;
import dev.cistern.jdbc.internal.session.Quietly;
import dev.cistern.jdbc.internal.session.Session;
import dev.cistern.jdbc.internal.session.SessionInterceptor;
import dev.cistern.jdbc.internal.session.SessionOwner;
import dev.cistern.jdbc.internal.sql.LiteralMasker;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.sql.Statement;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Connects and initialises, all within the deadline that the engine gives the attempt. */
final class SessionFactory {
  private static final long LONGEST_CANCEL = SECONDS.toNanos(1);
  private static final Backoff LOGIN_PAUSE = new Backoff(1_000_000_000L, 10_000_000_000L, 0);

  /** A refused login, which is not tried again before its pause is over. */
  private record Refusal(SQLException error, int count, Deadline over) {}

  /** Marks a failure after the login, which waiting for the server will not mend. */
  static final class SetUpException extends SQLException {
    private static final long serialVersionUID = 1L;

    SetUpException(String message, SQLException failure, @Nullable Throwable cause) {
      super(message, failure.getSQLState(), failure.getErrorCode(), cause);
    }
  }

  /** The reset was tried on this connection, and does not work. */
  private static final class SpoiledByProof extends SQLException {
    private static final long serialVersionUID = 1L;
  }

  /** Takes a fleet permit for a new connection, or sets it up for a pooler. */
  interface Interceptors {
    SessionInterceptor admit(Connection connection) throws SQLException;
  }

  private final SessionOwner owner;
  private final Interceptors interceptors;
  private final DriverConnector connector;
  private final ResetProof proof = new ResetProof();

  private volatile long cancelNanos;
  private volatile @Nullable DriverSocket latest;
  private volatile @Nullable Refusal refusal;

  SessionFactory(SessionOwner owner, DriverConnector connector, Interceptors interceptors) {
    this.owner = owner;
    this.interceptors = interceptors;
    this.connector = connector;
  }

  Session open() throws SQLException {
    try {
      return attempt();
    } catch (SpoiledByProof e) {
      return attempt();
    }
  }

  private Session attempt() throws SQLException {
    DataSourceConfig settings = owner.settings();
    DriverSocket socket = new DriverSocket();
    latest = socket;
    Deadline deadline =
        Deadline.current().orElseGet(() -> owner.after(Nanos.of(settings.connectTimeout())));
    AtomicReference<@Nullable Connection> opened = new AtomicReference<>();
    Registration limit = deadline.onExpiry(() -> abort(socket, opened.get()));
    try {
      Map<String, String> defaults = driverDefaults(socket, settings.connectTimeout());
      Connection connection = logIn(socket, defaults);
      opened.set(connection);
      socket.keepAlive();
      try {
        Session session =
            initialise(connection, socket, settings, defaults.containsKey("socketTimeout"));
        noteDistance(socket, session);
        if (!limit.cancel()) {
          throw new SQLTimeoutException("The connection came too late", "08001");
        }
        return session;
      } catch (SQLException | RuntimeException | Error e) {
        Quietly.attempt("close a connection", connection::close);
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

  private void noteDistance(DriverSocket socket, Session session) {
    cancelNanos = Math.min(socket.roundTrip() * session.dialect.cancelRoundTrips(), LONGEST_CANCEL);
  }

  long cancelNanos() {
    return cancelNanos;
  }

  /** Returns whether the server has answered the latest attempt within this many nanoseconds. */
  boolean hasHeardWithin(long nanos) {
    DriverSocket socket = latest;
    return socket != null && socket.hasHeardWithin(nanos);
  }

  /** Opens a connection that takes no part in the pool, to look at the server. */
  Connection logInAside(DriverSocket socket) throws SQLException {
    return logIn(socket, driverDefaults(socket, Duration.ofSeconds(10)));
  }

  private Map<String, String> driverDefaults(DriverSocket socket, Duration limit) {
    Map<String, String> defaults = new HashMap<>(SocketProperties.of(connector, socket, limit));
    if (connector.driverClassName().startsWith("org.postgresql.")) {
      // The driver then gives its application name with the login, and not in a SET of its own.
      defaults.put("assumeMinServerVersion", "10");
    }
    return defaults;
  }

  /** Lets the next attempt go ahead, since the credentials may have changed. */
  void forgetRefusal() {
    refusal = null;
  }

  private static void abort(DriverSocket socket, @Nullable Connection connection) {
    socket.cut();
    if (connection != null && !socket.hasSocket()) {
      Quietly.attempt("abort a connection", () -> connection.abort(Runnable::run));
    }
  }

  /** Pauses after a refused login, since servers lock out accounts and hosts that keep trying. */
  private Connection logIn(DriverSocket socket, Map<String, String> defaults) throws SQLException {
    Refusal last = refusal;
    if (last != null && !last.over.isExpired()) {
      throw last.error;
    }
    try {
      Connection connection = socket.connect(() -> connector.connect(defaults));
      refusal = null;
      return connection;
    } catch (SQLException e) {
      if (String.valueOf(e.getSQLState()).startsWith("28")) {
        int count = last == null ? 1 : last.count + 1;
        refusal = new Refusal(e, count, owner.after(LOGIN_PAUSE.after(count)));
      }
      throw PoolerErrors.ofLogin(e);
    }
  }

  private Session initialise(
      Connection opened, DriverSocket socket, DataSourceConfig settings, boolean liftSocketTimeout)
      throws SQLException {
    Connection connection;
    SessionInterceptor interceptor;
    try {
      // So that the init SQL is committed, and no rollback can take the set-up back.
      if (!opened.getAutoCommit()) {
        opened.setAutoCommit(true);
      }
      interceptor = interceptors.admit(opened);
      connection = interceptor.wrap(opened);
      if (liftSocketTimeout || settings.networkTimeoutMillis() > 0) {
        connection.setNetworkTimeout(Runnable::run, settings.networkTimeoutMillis());
      }
      if (settings.sessionReset() != SessionReset.NEVER && !interceptor.sharesServerSession()) {
        proveReset(connection, socket, interceptor);
      }
      if (settings.readOnly() && !connection.isReadOnly()) {
        connection.setReadOnly(true);
      } else if (!settings.readOnly() && connector.isSet("readOnly")) {
        // As on HikariCP, the pool's setting overrules the driver's.
        Quietly.attempt("turn read-only off", () -> connection.setReadOnly(false));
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
    } catch (PermitIssuer.Refusal | SpoiledByProof e) {
      throw e;
    } catch (SQLException e) {
      throw new SetUpException("A new connection refused its settings: " + e.getMessage(), e, e);
    }
    if (settings.connectionInitSql() != null) {
      run(connection, "connectionInitSql", settings.connectionInitSql());
    }
    if (settings.connectionTestQuery() != null && !owner.hasOpened()) {
      run(connection, "connectionTestQuery", settings.connectionTestQuery());
    }
    return new Session(owner, proof.inform(Dialects.of(connection, socket)), interceptor);
  }

  private void proveReset(
      Connection connection, DriverSocket socket, SessionInterceptor interceptor)
      throws SQLException {
    if (proof.isDue(connection)) {
      Dialect trial = Dialects.of(connection, socket);
      interceptor.adjust(trial);
      if (!proof.passes(trial)) {
        throw new SpoiledByProof();
      }
    }
  }

  private static void run(Connection connection, String setting, String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    } catch (SQLException e) {
      // The message goes to the log, and servers quote the statement.
      String message = LiteralMasker.mask(sql, String.valueOf(e.getMessage()));
      throw new SetUpException(setting + " failed: " + message, e, null);
    }
  }
}
