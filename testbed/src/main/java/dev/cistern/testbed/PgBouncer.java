package dev.cistern.testbed;

import static dev.cistern.testbed.ServerProcess.HOST;

import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.function.IntFunction;

/** A PgBouncer in front of one database. */
public final class PgBouncer implements AutoCloseable {
  /** How long a client keeps a server connection. */
  public enum Mode {
    SESSION,
    TRANSACTION,
    STATEMENT
  }

  private final ServerProcess process;
  private final Database database;

  private PgBouncer(Database target, IntFunction<String> config) {
    Path program = Programs.find("pgbouncer", "pgbouncer");
    process = new ServerProcess("pgbouncer", "KILL");
    database = target.at(process.port());
    process.write("userlist.txt", "\"%s\" \"%s\"\n".formatted(target.user(), target.password()));
    Path file = process.write("pgbouncer.ini", config.apply(process.port()));
    process.start(List.of(program.toString(), file.toString()));
  }

  /** Starts one with further {@code name=value} settings, such as {@code default_pool_size=2}. */
  public static PgBouncer start(Database target, Mode mode, String... settings) {
    return fromConfig(
        target,
        port ->
            """
            [databases]
            %1$s = host=%2$s port=%3$d
            [pgbouncer]
            listen_addr = %2$s
            listen_port = %4$d
            unix_socket_dir =
            auth_type = md5
            auth_file = userlist.txt
            max_client_conn = 600
            pool_mode = %5$s
            %6$s
            """
                .formatted(
                    target.name(),
                    HOST,
                    target.port(),
                    port,
                    mode.name().toLowerCase(Locale.ROOT),
                    String.join("\n", settings)));
  }

  /**
   * Starts one on the configuration that {@code config} gives for a port to listen on. The target's
   * login is in {@code userlist.txt} beside it.
   */
  public static PgBouncer fromConfig(Database target, IntFunction<String> config) {
    return new PgBouncer(target, config);
  }

  /** Returns the target's login through this pooler. */
  public Database database() {
    return database;
  }

  public void restart() {
    process.stop();
    process.start();
  }

  public String log() {
    return process.log();
  }

  @Override
  public void close() {
    process.close();
  }
}
