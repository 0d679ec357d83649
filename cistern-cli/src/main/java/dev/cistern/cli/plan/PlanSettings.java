package dev.cistern.cli.plan;

import static dev.cistern.cli.common.Text.format;

import dev.cistern.cli.common.Failure;
import dev.cistern.cli.database.Target;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Properties;
import org.jspecify.annotations.Nullable;
import org.postgresql.Driver;

/** A plan as configuration files. */
final class PlanSettings {
  private static final int USUAL_POOL_SIZE = 10;
  private static final long USUAL_KEEPALIVE_MILLIS = 120_000;
  private static final long POOLER_IDLE_MILLIS = 600_000; // PgBouncer's default.

  enum Format {
    SPRING,
    PROPERTIES,
    PGBOUNCER
  }

  private PlanSettings() {}

  static String pool(Plan plan, Format format) {
    List<String> lines = new ArrayList<>();
    lines.add("# " + plan.verdict());
    plan.advice().forEach(advice -> lines.add("# " + advice));
    lines.add(setting(format, "maximumPoolSize", plan.poolSize()));
    Long lifetime = plan.maxLifetimeMillis();
    if (lifetime != null) {
      lines.add(setting(format, "maxLifetime", lifetime));
      if (lifetime <= USUAL_KEEPALIVE_MILLIS) {
        lines.add(setting(format, "keepaliveTime", 0));
      }
    }
    return String.join("\n", lines);
  }

  /** Spring's keys have HikariCP's prefix, which both pools read. */
  private static String setting(Format format, String name, long value) {
    String dashed = name.replaceAll("[A-Z]", "-$0").toLowerCase(Locale.ROOT);
    return (format == Format.SPRING ? "spring.datasource.hikari." + dashed : name) + "=" + value;
  }

  static String pgBouncer(Plan plan, Deployment fleet, @Nullable Target target, int listenPort) {
    int poolSize = fleet.poolSize != null ? fleet.poolSize : USUAL_POOL_SIZE;
    int servers =
        fleet.dbCores == null
            ? plan.available()
            : (int)
                Math.min(
                    plan.available(), Math.max(2.0 * fleet.dbCores, 2 * fleet.busyConnections()));
    return format(
        """
        ; %1$d pools of %2$d share %3$d server connections. Set pooler=TRANSACTION in each pool.
        [databases]
        * = %4$s

        [pgbouncer]
        ; For instances on other hosts, add this host's address.
        listen_addr = 127.0.0.1
        listen_port = %5$d
        unix_socket_dir =
        auth_type = scram-sha-256
        ; One line for each user: "name" "password or SCRAM secret"
        auth_file = userlist.txt
        pool_mode = transaction
        ; Older JDBC drivers send this at every login.
        ignore_startup_parameters = extra_float_digits
        ; The process needs as many file descriptors, and one for each server connection.
        max_client_conn = %6$d
        default_pool_size = %3$d
        max_db_connections = %3$d
        max_user_connections = %3$d
        server_idle_timeout = %7$d\
        """,
        plan.peakInstances(),
        poolSize,
        servers,
        server(target),
        listenPort,
        (long) plan.peakInstances() * poolSize + fleet.reserve,
        Math.min(
                POOLER_IDLE_MILLIS,
                Objects.requireNonNullElse(plan.maxLifetimeMillis(), POOLER_IDLE_MILLIS))
            / 1000);
  }

  private static String server(@Nullable Target target) {
    if (target == null) {
      return "host=127.0.0.1 port=5432";
    }
    Properties url = Driver.parseURL(target.address().url(), null);
    if (url == null || !url.getProperty("PGHOST").matches("[\\w.:\\[\\]-]+")) {
      throw new Failure("--emit pgbouncer needs the --url of a single PostgreSQL host.");
    }
    return format(
        "host=%s port=%s",
        url.getProperty("PGHOST").replaceAll("[\\[\\]]", ""), url.getProperty("PGPORT"));
  }
}
