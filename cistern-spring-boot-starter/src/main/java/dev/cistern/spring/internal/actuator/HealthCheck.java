package dev.cistern.spring.internal.actuator;

import dev.cistern.Deadline;
import dev.cistern.PoolStats;
import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.spring.internal.Causes;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Tells a busy pool from a database that is down. A saturated pool is up: taking its instance out
 * of service would only move the load to the others. So the check borrows only when that needs no
 * queueing, and otherwise answers from the pool's counts.
 */
final class HealthCheck {
  /** Long enough to trigger another attempt to connect, whose outcome the next check sees. */
  private static final Duration WHILE_FAILING = Duration.ofMillis(100);

  record Result(boolean up, Map<String, Object> details) {}

  private final CisternDataSource source;
  private final Duration timeout;

  HealthCheck(CisternDataSource source, Duration timeout) {
    this.source = source;
    this.timeout = timeout;
  }

  Result run() {
    PoolStats before = source.stats();
    if (isSaturated(before)) {
      return result("saturated", null);
    }
    boolean knownToFail = before.failing() && before.idle() == 0;
    return Deadline.after(knownToFail ? WHILE_FAILING : timeout).call(() -> probe(before));
  }

  private Result probe(PoolStats before) {
    Connection connection;
    try {
      connection = source.getConnection();
    } catch (SQLException refused) {
      // A fleet budget or the server's limit can fill a pool that is below its own size.
      PoolStats after = source.stats();
      boolean capped =
          before.idle() == 0 && after.inUse() > 0 && (!after.failing() || isServerFull(refused));
      return capped || isSaturated(after) || awaitsItsTurn(refused)
          ? result("saturated", null)
          : result("unreachable", refused);
    }
    try (connection) {
      ping(connection);
    } catch (SQLException failure) {
      return result("unreachable", failure);
    }
    return result("available", null);
  }

  private void ping(Connection connection) throws SQLException {
    String query = source.getConnectionTestQuery();
    if (query != null && !query.isBlank()) {
      try (Statement statement = connection.createStatement()) {
        statement.execute(query);
      }
    } else if (!connection.isValid((int) Math.min(timeout.toSeconds() + 1, Integer.MAX_VALUE))) {
      throw new SQLException("The database did not answer a ping.");
    }
  }

  private static boolean isSaturated(PoolStats stats) {
    return stats.idle() == 0
        && stats.inUse() > 0
        && !stats.failing()
        && (stats.inUse() >= stats.maxSize() || stats.waiting() > 0);
  }

  /** A pool in a full fleet may hold nothing for a while, though the database answers it. */
  private static boolean awaitsItsTurn(SQLException refused) {
    return Stream.of(refused.getSuppressed()).anyMatch(HealthCheck::isServerFull);
  }

  /** PostgreSQL's and MySQL's "too many connections". */
  private static boolean isServerFull(Throwable refused) {
    return Causes.of(refused)
        .anyMatch(
            cause ->
                cause instanceof SQLException sql
                    && ("53300".equals(sql.getSQLState()) || sql.getErrorCode() == 1040));
  }

  private Result result(String state, @Nullable SQLException failure) {
    PoolStats stats = source.stats();
    Map<String, Object> details = new LinkedHashMap<>();
    details.put("pool", source.name());
    details.put("state", state);
    details.put("inUse", stats.inUse());
    details.put("idle", stats.idle());
    details.put("waiting", stats.waiting());
    details.put("maxSize", stats.maxSize());
    if (failure != null) {
      details.put("error", String.valueOf(failure.getMessage()));
    }
    return new Result(failure == null, details);
  }
}
