package dev.cistern.testbed;

import static dev.cistern.testbed.ServerProcess.HOST;

import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** A MariaDB server. */
public final class MariaDb implements AutoCloseable {
  private static final AtomicInteger NAMES = new AtomicInteger();
  private static @Nullable MariaDb shared;

  private final ServerProcess process;

  private MariaDb(String... settings) {
    Path server = Programs.find("mariadbd", "mariadb-server");
    Path installer = Programs.find("mariadb-install-db", "mariadb-server");
    process = new ServerProcess("mariadb", "KILL");
    String common =
        """
        [mysqld]
        datadir=%1$s/data
        tmpdir=%1$s
        socket=%1$s/socket
        bind-address=%2$s
        port=%3$d
        skip-name-resolve
        debug-no-sync
        innodb-buffer-pool-size=32M
        innodb-log-file-size=8M
        innodb-flush-method=nosync
        innodb-flush-log-at-trx-commit=2
        innodb-use-native-aio=0
        """
            .formatted(process.folder(), HOST, port());
    process.run(
        List.of(
            installer.toString(),
            "--defaults-file=" + process.write("install.cnf", common),
            "--auth-root-authentication-method=normal",
            "--skip-name-resolve",
            "--skip-test-db"));
    Path config = process.write("server.cnf", common + String.join("\n", settings) + "\n");
    process.start(
        List.of(server.toString(), "--defaults-file=" + config), () -> admin().text("SELECT 1"));
  }

  /** Returns this JVM's server, for tests that leave the server as a whole alone. */
  public static synchronized MariaDb shared() {
    if (shared == null) {
      shared = start("max_connections=300");
    }
    return shared;
  }

  /** Starts a private server with the given {@code name=value} lines of configuration. */
  public static MariaDb start(String... settings) {
    return new MariaDb(settings);
  }

  public int port() {
    return process.port();
  }

  /** Returns root's login to the database {@code mysql}. */
  public Database admin() {
    return new Database("mariadb", port(), "mysql", "root", "");
  }

  /** Returns root's direct login to the given database. */
  public Database admin(Database database) {
    return database.at(port()).as("root", "");
  }

  /** Creates a database, and a user of the same name with all rights on it and none elsewhere. */
  public Database newDatabase() {
    String name = "app" + NAMES.incrementAndGet();
    String password = "secret-of-" + name;
    admin()
        .execute(
            "CREATE DATABASE " + name,
            "CREATE USER %s IDENTIFIED BY '%s'".formatted(name, password),
            "GRANT ALL ON %s.* TO %s".formatted(name, name));
    return new Database("mariadb", port(), name, name, password);
  }

  /** Kills every session of the login's user, and waits until they are gone. */
  public void terminateSessions(Database database) {
    String newest = admin().text("SELECT CONNECTION_ID()");
    admin().execute("KILL USER " + database.user());
    String left =
        "SELECT count(*) FROM information_schema.processlist WHERE user = '%s' AND id < %s"
            .formatted(database.user(), newest);
    process.await("end the sessions", () -> admin().number(left) == 0);
  }

  /** Shuts down as an operator would. */
  public void stop() {
    process.stop("TERM");
  }

  /** Starts a stopped server again on the same port. */
  public void startAgain() {
    process.start();
  }

  public void restart() {
    stop();
    startAgain();
  }

  public String log() {
    return process.log();
  }

  /** Stops and deletes a private server. The shared one stays until the JVM exits. */
  @Override
  public void close() {
    synchronized (MariaDb.class) {
      if (equals(shared)) {
        return;
      }
    }
    process.close();
  }
}
