package dev.cistern.testbed;

import static dev.cistern.testbed.ServerProcess.HOST;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** A Firebird server with one database, for wide tests. Its login needs Jaybird. */
public final class Firebird implements AutoCloseable {
  private static final String PACKAGE = "firebird3.0-server";

  private final ServerProcess process = new ServerProcess("firebird", "KILL");
  private final Database database =
      new Database("firebirdsql", process.port(), "app", "SYSDBA", "secret-of-app");

  private Firebird(Path server, Path isql) {
    Path folder = process.folder();
    process.write(
        "firebird.conf",
        """
        RemoteBindAddress = %s
        RemoteServicePort = %d
        SecurityDatabase = %s/security.fdb
        """
            .formatted(HOST, process.port(), folder));
    process.write("databases.conf", "app = %s/app.fdb\n".formatted(folder));
    Path script =
        process.write(
            "init.sql",
            """
            CREATE DATABASE '%1$s/security.fdb';
            CREATE DATABASE '%1$s/app.fdb';
            CREATE USER %2$s PASSWORD '%3$s';
            COMMIT;
            """
                .formatted(folder, database.user(), database.password()));
    process.run(inFolder(isql.toString(), "-bail", "-user", "SYSDBA", "-i", script.toString()));
    process.start(inFolder(server.toString()), () -> database.text("SELECT 1 FROM rdb$database"));
  }

  public static Firebird start() {
    return new Firebird(Programs.find("firebird", PACKAGE), Programs.find("isql-fb", PACKAGE));
  }

  /** Firebird takes the places of its configuration and its locks from the environment. */
  private List<String> inFolder(String... program) {
    List<String> command = new ArrayList<>(List.of("env"));
    for (String name : List.of("FIREBIRD", "FIREBIRD_LOCK", "FIREBIRD_TMP")) {
      command.add(name + "=" + process.folder());
    }
    command.addAll(List.of(program));
    return command;
  }

  public Database database() {
    return database;
  }

  @Override
  public void close() {
    process.close();
  }
}
