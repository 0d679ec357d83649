package dev.cistern.cli.database;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.cistern.cli.common.Durations;
import dev.cistern.cli.common.Failure;
import dev.cistern.cli.common.Redaction;
import java.io.Console;
import java.net.UnknownHostException;
import java.sql.Connection;
import java.sql.Driver;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Properties;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeoutException;

/** A database that the user named, and how to talk to it within the time limit. */
public final class Target {
  private final Driver driver;
  private final Duration timeout;
  private volatile Address address;

  Target(Address address, Driver driver, Duration timeout) {
    this.address = address;
    this.driver = driver;
    this.timeout = timeout;
  }

  public Address address() {
    return address;
  }

  public Driver driver() {
    return driver;
  }

  public Duration timeout() {
    return timeout;
  }

  /** Opens a connection, with no time limit of its own. */
  public Connection connect() throws SQLException {
    Properties login = new Properties();
    if (address.user() != null) {
      login.setProperty("user", address.user());
    }
    if (address.password() != null) {
      login.setProperty("password", address.password());
    }
    if (address.scheme().equals("postgresql")) {
      login.setProperty("ApplicationName", "cistern-cli");
    }
    return driver.connect(address.url(), login);
  }

  /**
   * Connects, reads and disconnects within the time limit, whatever the network does. If the login
   * is refused for want of a password, and there is a terminal, it asks for one and tries again.
   */
  @SuppressWarnings("SystemConsoleNull") // Null without a terminal, except on Java 22 to 24.
  public <T> T read(Server.Reading<T> reading) throws SQLException, InterruptedException {
    try {
      return readWithTlsIfNeeded(reading);
    } catch (SQLException e) {
      Console console = System.console();
      if (!isBadLogin(e) || address.password() != null || console == null) {
        throw e;
      }
      char[] typed = Objects.requireNonNullElse(console.readPassword("Password: "), new char[0]);
      address = new Address(address.url(), address.user(), new String(typed));
      return readWithTlsIfNeeded(reading);
    }
  }

  /**
   * MySQL's default login needs TLS, which its own clients use unasked and MariaDB's driver does
   * not. That driver then refuses with state S1009.
   */
  private <T> T readWithTlsIfNeeded(Server.Reading<T> reading)
      throws SQLException, InterruptedException {
    try {
      return readOnce(reading);
    } catch (SQLException e) {
      String url = address.url();
      if (!"S1009".equals(e.getSQLState())
          || !address.scheme().equals("mariadb")
          || url.matches("(?is).*[?&](sslMode|useSsl)=.*")) {
        throw e;
      }
      url += (url.contains("?") ? "&" : "?") + "sslMode=trust";
      address = new Address(url, address.user(), address.password());
      return readOnce(reading);
    }
  }

  private <T> T readOnce(Server.Reading<T> reading) throws SQLException, InterruptedException {
    FutureTask<T> task =
        new FutureTask<>(
            () -> {
              try (Connection connection = connect()) {
                return reading.from(new Server(connection, timeout));
              }
            });
    Thread thread = new Thread(task, "cistern-read");
    thread.setDaemon(true);
    thread.start();
    try {
      return task.get(timeout.toNanos(), NANOSECONDS);
    } catch (TimeoutException e) {
      throw new Failure(
          "no answer from %s within %s. Check the host, the port and any firewall or full pooler"
              + " on the way, or raise --timeout.",
          address, Durations.format(timeout));
    } catch (ExecutionException e) {
      if (e.getCause() instanceof SQLException refused) {
        throw refused;
      }
      throw explain(Objects.requireNonNullElse(e.getCause(), e));
    }
  }

  /** Returns whether the server refused a connection because it has too many. */
  public static boolean isFull(SQLException e) {
    return "53300".equals(e.getSQLState())
        || e.getErrorCode() == 1040
        || e.getErrorCode() == 1203
        || e.getErrorCode() == 1226;
  }

  /** Turns what the driver threw into one line that holds no secret. */
  public Failure explain(Throwable thrown) {
    return explain(thrown, List.of());
  }

  /** The same, also without these texts. */
  public Failure explain(Throwable thrown, List<String> hidden) {
    String reason = Objects.requireNonNullElse(thrown.getMessage(), thrown.toString());
    String fix = "";
    if (thrown instanceof SQLException e && isBadLogin(e)) {
      fix = " Check --user, and set CISTERN_PASSWORD to that user's password.";
    } else if (thrown.getCause() instanceof UnknownHostException) {
      fix = " The host's name is unknown.";
    }
    String firstLine = Redaction.of(address.mask(reason), hidden).lines().findFirst().orElse("");
    return new Failure("%s: %s.%s", address, firstLine.replaceFirst("[.:\\s]+$", ""), fix);
  }

  /** PostgreSQL's driver has no state of its own for a missing password, nor has PgBouncer. */
  private static boolean isBadLogin(SQLException e) {
    return String.valueOf(e.getSQLState()).startsWith("28")
        || String.valueOf(e.getMessage()).contains("authentication");
  }
}
