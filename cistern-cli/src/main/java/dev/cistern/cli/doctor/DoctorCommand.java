package dev.cistern.cli.doctor;

import dev.cistern.cli.common.Durations;
import dev.cistern.cli.common.Failure;
import dev.cistern.cli.common.Text;
import dev.cistern.cli.database.DatabaseOptions;
import dev.cistern.cli.database.Server;
import dev.cistern.cli.database.ServerLimits;
import dev.cistern.cli.database.Target;
import java.io.PrintWriter;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code cistern doctor}. */
@Command(
    name = "doctor",
    description =
        "Shows who holds a PostgreSQL, MySQL or MariaDB server's connections, and what is wrong.",
    footer = {
      "%nIt only reads. Exits with 1 on a serious finding. For example:",
      "  cistern doctor --url jdbc:postgresql://localhost/orders --user app"
    })
public final class DoctorCommand implements Callable<Integer> {
  @Spec private @Nullable CommandSpec spec;
  @Mixin private DatabaseOptions database = new DatabaseOptions();

  @Option(
      names = "--fleet",
      paramLabel = "NAME",
      description = "A fleetName, to show in place of its hash.")
  private List<String> fleetNames = new ArrayList<>();

  @Option(
      names = "--watch",
      paramLabel = "TIME",
      arity = "0..1",
      fallbackValue = "2s",
      converter = Durations.Seconds.class,
      description = "Look again at this interval (default: 2s), until interrupted.")
  private @Nullable Duration watch;

  @Option(names = "--json", description = "Print JSON; with --watch, one line each time.")
  private boolean json;

  @Override
  public Integer call() throws InterruptedException {
    PrintWriter out = Objects.requireNonNull(spec).commandLine().getOut();
    Target target = database.target();
    DoctorReport report = examine(target);
    print(report, out);
    // An error on the output means that its reader, such as head, has gone.
    while (watch != null && !out.checkError()) {
      TimeUnit.NANOSECONDS.sleep(watch.toNanos());
      report = examineAgain(target);
      print(report, out);
    }
    return report.isSerious() ? 1 : 0;
  }

  private void print(DoctorReport report, PrintWriter out) {
    if (json) {
      out.println(watch == null ? Text.json(report) : Text.jsonLine(report));
      return;
    }
    report.print(out);
    if (watch != null) {
      out.println();
    }
  }

  private DoctorReport examine(Target target) throws InterruptedException {
    try {
      return DoctorReport.of(target.address().toString(), target.read(this::snapshot));
    } catch (SQLException e) {
      if (!Target.isFull(e)) {
        throw target.explain(e);
      }
      return refused(
          target,
          "full",
          target.explain(e),
          "Run the doctor as a superuser, for whom a connection is kept. " + FindingRules.SHRINK);
    }
  }

  /** An outage is what a watcher wants to see, so it does not end the watch. */
  private DoctorReport examineAgain(Target target) throws InterruptedException {
    try {
      return examine(target);
    } catch (Failure outage) {
      return refused(target, "unreachable", outage, "Check the server and the network.");
    }
  }

  private static DoctorReport refused(Target target, String code, Failure why, String fix) {
    return DoctorReport.of(
        target.address().toString(),
        new Finding(Finding.Severity.SERIOUS, code, String.valueOf(why.getMessage()), fix));
  }

  private Snapshot snapshot(Server server) throws SQLException {
    Server.Kind kind =
        server
            .kind()
            .orElseThrow(() -> new Failure("the doctor knows only PostgreSQL, MySQL and MariaDB"));
    ServerInspector inspector =
        kind == Server.Kind.POSTGRESQL
            ? new PostgresInspector(fleetNames)
            : new MySqlInspector(kind == Server.Kind.MARIADB);
    return inspector.examine(server, ServerLimits.of(server).orElseThrow());
  }
}
