package dev.cistern.testbed;

import static dev.cistern.testbed.ServerProcess.HOST;

import java.sql.SQLException;
import java.util.concurrent.atomic.AtomicInteger;

/** What {@link MariaDb} and {@link MySql} have in common. */
public abstract class MySqlProtocolServer implements AutoCloseable {
  private static final AtomicInteger NAMES = new AtomicInteger();
  private static final int NO_SUCH_THREAD = 1094;

  final ServerProcess process;
  private final String scheme;

  MySqlProtocolServer(String scheme) {
    this.scheme = scheme;
    process = new ServerProcess(scheme, "KILL");
  }

  /** Returns the start of an option file, with the lines that both servers accept. */
  final String commonOptions() {
    return """
        [mysqld]
        datadir=%1$s/data
        tmpdir=%1$s
        socket=%1$s/socket
        bind-address=%2$s
        port=%3$d
        skip-name-resolve
        innodb-buffer-pool-size=32M
        innodb-flush-method=nosync
        innodb-flush-log-at-trx-commit=2
        innodb-use-native-aio=0
        """
        .formatted(process.folder(), HOST, process.port());
  }

  public final int port() {
    return process.port();
  }

  /** Returns root's login to the database {@code mysql}, through MariaDB's driver. */
  public final Database admin() {
    return new Database("mariadb", port(), "mysql", "root", "");
  }

  /** Returns root's direct login to the given database. */
  public final Database admin(Database database) {
    return database.at(port()).as("root", "");
  }

  /**
   * Creates a database, and a user of the same name with all rights on it and none elsewhere. The
   * login uses the server's own driver.
   */
  public final Database newDatabase() {
    String name = "app" + NAMES.incrementAndGet();
    String password = "secret-of-" + name;
    admin()
        .execute(
            "CREATE DATABASE " + name,
            "CREATE USER %s IDENTIFIED BY '%s'".formatted(name, password),
            "GRANT ALL ON %s.* TO %s".formatted(name, name));
    return new Database(scheme, port(), name, name, password);
  }

  /** Kills every session of the login's user, and waits until they are gone. */
  public final void terminateSessions(Database database) {
    String sessions =
        "SELECT id FROM information_schema.processlist WHERE user = '%s' AND id < %s"
            .formatted(database.user(), admin().text("SELECT CONNECTION_ID()"));
    for (String id : admin().column(sessions)) {
      try {
        admin().execute("KILL " + id);
      } catch (IllegalStateException e) {
        if (!(e.getCause() instanceof SQLException sql && sql.getErrorCode() == NO_SUCH_THREAD)) {
          throw e;
        }
      }
    }
    process.await("end the sessions", () -> admin().column(sessions).isEmpty());
  }

  /** Shuts down as an operator would. */
  public final void stop() {
    process.stop("TERM");
  }

  /** Starts a stopped server again on the same port. */
  public final void startAgain() {
    process.start();
  }

  public final void restart() {
    stop();
    startAgain();
  }

  public final String log() {
    return process.log();
  }

  abstract boolean isShared();

  /** Stops and deletes a private server. The shared one stays until the JVM exits. */
  @Override
  public final void close() {
    if (!isShared()) {
      process.close();
    }
  }
}
