package dev.cistern.cli.plan;

import dev.cistern.cli.common.Failure;
import dev.cistern.cli.common.Table;
import dev.cistern.cli.common.Text;
import dev.cistern.cli.database.DatabaseOptions;
import dev.cistern.cli.database.ServerLimits;
import dev.cistern.cli.database.Target;
import java.io.PrintWriter;
import java.sql.SQLException;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code cistern plan}. */
@Command(
    name = "plan",
    description = "Works out the pool size at which a whole fleet fits its database.",
    footer = {
      "%nExits with 1 if the fleet does not fit. For example:",
      "  cistern plan --max-connections 100 --instances 10 --max-instances 40"
    })
public final class PlanCommand implements Callable<Integer> {
  @Spec private @Nullable CommandSpec spec;
  @Mixin private Deployment deployment = new Deployment();
  @Mixin private DatabaseOptions database = new DatabaseOptions();

  @Option(names = "--json", description = "Print JSON. The result is poolSize.")
  private boolean json;

  @Option(
      names = "--emit",
      paramLabel = "FORMAT",
      description = "Print ready settings: spring, properties or pgbouncer.")
  private PlanSettings.@Nullable Format emit;

  @Option(
      names = "--listen-port",
      paramLabel = "PORT",
      description = "PgBouncer's port, for --emit pgbouncer (default: 6432).")
  private int listenPort = 6432;

  @Override
  public Integer call() throws InterruptedException {
    CommandLine command = Objects.requireNonNull(spec).commandLine();
    PrintWriter out = command.getOut();
    deployment.check();
    Failure.checkRange("--listen-port", listenPort, 1, 65_535);
    if (json && emit != null) {
      throw new Failure("--json and --emit both choose the output. Give one of them.");
    }
    Target target = database.isGiven() ? database.target() : null;
    Plan plan = new Planner(deployment, target == null ? null : limits(target)).plan();
    if (emit == PlanSettings.Format.PGBOUNCER && deployment.fitsIfShared(plan.available())) {
      // The pooler is what makes the fleet fit, so the plan's verdict does not apply.
      out.println(PlanSettings.pgBouncer(plan, deployment, target, listenPort));
      return 0;
    }
    if (json) {
      out.println(Text.json(plan));
    } else if (emit != null && plan.fits()) {
      out.println(PlanSettings.pool(plan, emit));
    } else {
      print(plan, emit == null ? out : command.getErr());
    }
    return plan.fits() ? 0 : 1;
  }

  private static ServerLimits limits(Target target) throws InterruptedException {
    try {
      return target
          .read(ServerLimits::of)
          .orElseThrow(
              () ->
                  new Failure(
                      "only PostgreSQL, MySQL and MariaDB tell their limits. Give --max-connections"
                          + " instead of --url."));
    } catch (SQLException e) {
      throw target.explain(e);
    }
  }

  private static void print(Plan plan, PrintWriter out) {
    out.println(plan.verdict());
    out.println();
    Table table = new Table("ll");
    plan.steps().forEach(step -> table.row(step.subject(), step.arithmetic()));
    table.print(out);
    if (!plan.advice().isEmpty()) {
      out.println();
    }
    plan.advice().forEach(advice -> out.println("- " + advice));
  }
}
