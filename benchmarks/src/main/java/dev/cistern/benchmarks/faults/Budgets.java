package dev.cistern.benchmarks.faults;

import static dev.cistern.benchmarks.faults.Trial.spawn;
import static dev.cistern.benchmarks.faults.Trial.timed;
import static java.time.Duration.ofSeconds;

import dev.cistern.Deadline;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.concurrent.Callable;

/** An operation that may take one second. Cistern gets a deadline; a peer, JDBC's query timeout. */
final class Budgets {
  private static final String SLOW = "SELECT pg_sleep(30)";
  private static final String NAP = "SELECT pg_sleep(0.6)";

  private Budgets() {}

  static String waitThenSlowQuery(Trial trial) throws Exception {
    Connection held = trial.pool.getConnection();
    spawn(
        () -> {
          try (held) {
            Thread.sleep(700);
            return true;
          }
        });
    return withinASecond(trial, () -> {}, SLOW) + stillRunning(trial);
  }

  static String threeQueries(Trial trial) throws Exception {
    return withinASecond(trial, () -> {}, NAP, NAP, NAP) + stillRunning(trial);
  }

  static String silentConnection(Trial trial) throws Exception {
    return withinASecond(trial, trial.relay::freezeExisting, SLOW);
  }

  static String cancelHangsToo(Trial trial) throws Exception {
    return withinASecond(trial, trial.relay::freeze, SLOW);
  }

  private static String withinASecond(Trial trial, Runnable fault, String... queries)
      throws Exception {
    Callable<Boolean> work =
        () -> {
          try (Connection connection = trial.pool.getConnection();
              Statement statement = connection.createStatement()) {
            statement.setQueryTimeout(trial.contender == Contender.CISTERN ? 0 : 1);
            fault.run();
            for (String sql : queries) {
              statement.execute(sql);
            }
            return true;
          } catch (SQLException e) {
            return false;
          }
        };
    // The peers take no notice of it.
    return timed(() -> Deadline.after(ofSeconds(1)).call(work::call));
  }

  private static String stillRunning(Trial trial) {
    String active =
        "SELECT count(*) FROM pg_stat_activity WHERE state = 'active' AND usename = '%s'";
    return trial.admin.number(active.formatted(trial.login.user())) == 0 ? "" : ", query runs on";
  }
}
