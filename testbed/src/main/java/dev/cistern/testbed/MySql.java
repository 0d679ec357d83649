package dev.cistern.testbed;

import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A MySQL 8.4 server, for wide tests. Its logins need Connector/J on the class path, and use TLS as
 * that driver does by default.
 */
public final class MySql extends MySqlProtocolServer {
  private static volatile @Nullable MySql shared;

  private MySql(Path server, String... settings) {
    super("mysql");
    String common =
        commonOptions()
            + """
            innodb-redo-log-capacity=8M
            innodb-doublewrite=OFF
            skip-log-bin
            mysqlx=OFF
            """;
    String install = "--defaults-file=" + process.write("install.cnf", common);
    process.run(List.of(server.toString(), install, "--initialize-insecure"));
    // With name resolution off, root@localhost cannot log in over TCP.
    Path init =
        process.write(
            "init.sql",
            """
            CREATE USER IF NOT EXISTS root@'127.0.0.1';
            GRANT ALL ON *.* TO root@'127.0.0.1' WITH GRANT OPTION;
            """);
    String lines = common + "init-file=" + init + "\n" + String.join("\n", settings) + "\n";
    process.start(
        List.of(server.toString(), "--defaults-file=" + process.write("server.cnf", lines)),
        () -> admin().text("SELECT 1"));
  }

  /** Returns this JVM's server, for tests that leave the server as a whole alone. */
  public static synchronized MySql shared() {
    if (shared == null) {
      shared = start("max_connections=300");
    }
    return shared;
  }

  /** Starts a private server with the given {@code name=value} lines of configuration. */
  public static MySql start(String... settings) {
    return new MySql(Programs.findCached("mysql-8.4", "mysqld"), settings);
  }

  @Override
  boolean isShared() {
    return equals(shared);
  }
}
