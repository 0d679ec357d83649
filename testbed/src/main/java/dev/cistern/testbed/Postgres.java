package dev.cistern.testbed;

import static dev.cistern.testbed.ServerProcess.HOST;

import java.io.File;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** A PostgreSQL server. Test roles log in by password (SCRAM); the superuser is trusted. */
public final class Postgres implements AutoCloseable {
  private static final AtomicInteger NAMES = new AtomicInteger();
  private static final String DATA = "data";
  private static @Nullable Postgres shared;
  private static @Nullable Postgres sharedWithTls;
  private static @Nullable Postgres shared18;
  private static @Nullable Postgres shared11;

  private final Path bin;
  // SIGQUIT is PostgreSQL's immediate shutdown.
  private final ServerProcess process = new ServerProcess("postgres", "QUIT");
  private final boolean tls;
  private final List<String> settings;

  private Postgres(Path bin, boolean tls, List<String> settings) {
    this.bin = bin;
    this.tls = tls;
    this.settings = settings;
  }

  /** Returns this JVM's server, for tests that leave the server as a whole alone. */
  public static synchronized Postgres shared() {
    if (shared == null) {
      shared = start("max_connections=300");
    }
    return shared;
  }

  /** Returns this JVM's server that requires TLS of test roles. */
  public static synchronized Postgres sharedWithTls() {
    if (sharedWithTls == null) {
      sharedWithTls = startWithTls();
    }
    return sharedWithTls;
  }

  /** Starts a private server with the given {@code name=value} lines of configuration. */
  public static Postgres start(String... settings) {
    return new Postgres(binaries(), false, List.of(settings)).initialise();
  }

  /** Starts a private server that requires TLS, certified by {@link Authority#shared}. */
  public static Postgres startWithTls(String... settings) {
    return new Postgres(binaries(), true, List.of(settings)).initialise();
  }

  /** Returns this JVM's PostgreSQL 18, for wide tests. */
  public static synchronized Postgres shared18() {
    if (shared18 == null) {
      shared18 = start18("max_connections=300");
    }
    return shared18;
  }

  /** Starts a private PostgreSQL 18, for wide tests. */
  public static Postgres start18(String... settings) {
    return startCached("postgresql-18", settings);
  }

  /** Returns this JVM's PostgreSQL 11, for wide tests. */
  public static synchronized Postgres shared11() {
    if (shared11 == null) {
      shared11 = startCached("postgresql-11", "max_connections=300");
    }
    return shared11;
  }

  private static Postgres startCached(String folder, String... settings) {
    Path bin = Programs.findCached(folder, "initdb").resolveSibling(".");
    return new Postgres(bin, false, List.of(settings)).initialise();
  }

  public int port() {
    return process.port();
  }

  /** Returns the superuser's login to the database {@code postgres}. */
  public Database admin() {
    return new Database("postgresql", port(), "postgres", "postgres", "");
  }

  /** Returns the superuser's direct login to the given database. */
  public Database admin(Database database) {
    return database.at(port()).as("postgres", "");
  }

  /** Creates a database, and an ordinary role of the same name that owns it. */
  public Database newDatabase() {
    String name = "app" + NAMES.incrementAndGet();
    String password = "secret-of-" + name;
    admin()
        .execute(
            "CREATE ROLE %s LOGIN PASSWORD '%s'".formatted(name, password),
            "CREATE DATABASE %s OWNER %s".formatted(name, name));
    return new Database("postgresql", port(), name, name, password);
  }

  /** Terminates every session of the login's user, and waits until they are gone. */
  public void terminateSessions(Database database) {
    String sessions = " FROM pg_stat_activity WHERE usename = '" + database.user() + "'";
    String pids =
        String.join(",", admin().column("SELECT pid, pg_terminate_backend(pid)" + sessions));
    String left = "SELECT count(*)" + sessions + " AND pid = ANY('{" + pids + "}')";
    process.await("end the sessions", () -> admin().number(left) == 0);
  }

  /** Shuts down as an operator would: sessions are told, then ended. */
  public void stop() {
    process.stop("INT");
  }

  /** Shuts down at once, so that the next start recovers from the log. */
  public void crash() {
    process.stop();
  }

  /** Starts a stopped server again on the same port. */
  public void startAgain() {
    process.start();
  }

  public void restart() {
    stop();
    startAgain();
  }

  /** Starts a read-only streaming replica of this server. */
  public Postgres startStandby() {
    Postgres standby = new Postgres(bin, tls, settings);
    standby.process.run(
        command(
            "pg_basebackup",
            "--pgdata=" + DATA,
            "--host=" + HOST,
            "--port=" + port(),
            "--username=postgres",
            "--checkpoint=fast",
            "--write-recovery-conf",
            "--no-sync"));
    return standby.launch();
  }

  /** Waits until this standby has replayed all that {@code primary} has written. */
  public void catchUpWith(Postgres primary) {
    String position = primary.admin().text("SELECT pg_current_wal_lsn()");
    String reached = "SELECT pg_last_wal_replay_lsn() >= '" + position + "'";
    process.await("catch up", () -> admin().text(reached).equals("t"));
  }

  /** Makes this standby a primary. */
  public void promote() {
    admin().execute("SELECT pg_promote(false)");
    process.await("promote", () -> admin().text("SELECT pg_is_in_recovery()").equals("f"));
  }

  /** Makes commits of test roles wait for a synchronous standby that is down. */
  public void loseSynchronousStandby() {
    set("synchronous_standby_names", "absent");
  }

  /** Lets waiting and future commits finish. */
  public void dropSynchronousStandby() {
    set("synchronous_standby_names", "");
  }

  /** Changes a setting of the running server. The value must be as {@code SHOW} prints it. */
  public void set(String setting, String value) {
    admin()
        .execute("ALTER SYSTEM SET %s = '%s'".formatted(setting, value), "SELECT pg_reload_conf()");
    process.await("reload", () -> admin().text("SHOW " + setting).equals(value));
    // The checkpointer publishes some settings to the other processes, once it has reloaded too.
    admin().execute("CHECKPOINT");
  }

  public String log() {
    return process.log();
  }

  /** Stops and deletes a private server. A shared one stays until the JVM exits. */
  @Override
  public void close() {
    synchronized (Postgres.class) {
      if (equals(shared) || equals(sharedWithTls) || equals(shared18) || equals(shared11)) {
        return;
      }
    }
    process.close();
  }

  private Postgres initialise() {
    process.run(
        command(
            "initdb",
            "--pgdata=" + DATA,
            "--username=postgres",
            "--auth=trust",
            "--encoding=UTF8",
            "--locale=C",
            "--wal-segsize=1",
            "--no-sync"));
    launch();
    admin()
        .execute(
            "SET synchronous_commit = local", "ALTER ROLE postgres SET synchronous_commit = local");
    return this;
  }

  private Postgres launch() {
    Path access =
        process.write(
            "access.conf",
            """
            host all,replication postgres 127.0.0.1/32 trust
            %s all all 127.0.0.1/32 scram-sha-256
            """
                .formatted(tls ? "hostssl" : "host"));
    List<String> lines =
        new ArrayList<>(
            List.of(
                "listen_addresses='" + HOST + "'",
                "port=" + port(),
                "unix_socket_directories=''",
                "hba_file='" + access + "'",
                "password_encryption='scram-sha-256'",
                "fsync=off",
                "full_page_writes=off",
                "autovacuum=off",
                "jit=off",
                "shared_buffers=32MB",
                "dynamic_shared_memory_type=mmap"));
    if (tls) {
      Authority.Identity identity = Authority.shared().issue("localhost", HOST);
      lines.add("ssl=on");
      lines.add("ssl_cert_file='" + process.write("server.crt", identity.certificatePem()) + "'");
      lines.add("ssl_key_file='" + process.write("server.key", identity.keyPem()) + "'");
    }
    // The setting has had this name since version 13.
    if (!bin.toString().contains("postgresql-11")) {
      lines.add("wal_keep_size=64MB");
    }
    lines.addAll(settings);
    process.write(DATA + "/postgresql.conf", String.join("\n", lines) + "\n");
    process.start(command("postgres", "-D", DATA), () -> admin().text("SELECT 1"));
    return this;
  }

  private List<String> command(String program, String... arguments) {
    List<String> command = new ArrayList<>(List.of(arguments));
    command.add(0, bin.resolve(program).toString());
    return command;
  }

  /** Debian keeps the server's programs off the PATH, in one folder for each major version. */
  private static Path binaries() {
    File[] versions = new File("/usr/lib/postgresql").listFiles();
    Path[] newestFirst =
        Arrays.stream(versions == null ? new File[0] : versions)
            .sorted(Comparator.reverseOrder())
            .map(version -> version.toPath().resolve("bin"))
            .toArray(Path[]::new);
    return Programs.find("initdb", "postgresql", newestFirst).resolveSibling(".");
  }
}
