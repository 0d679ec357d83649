package dev.cistern.testbed;

import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A MariaDB server. */
public final class MariaDb extends MySqlProtocolServer {
  private static volatile @Nullable MariaDb shared;

  private MariaDb(Path server, Path installer, String... settings) {
    super("mariadb");
    String common = commonOptions() + "debug-no-sync\ninnodb-log-file-size=8M\n";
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
    return new MariaDb(
        Programs.find("mariadbd", "mariadb-server"),
        Programs.find("mariadb-install-db", "mariadb-server"),
        settings);
  }

  @Override
  boolean isShared() {
    return equals(shared);
  }
}
