package dev.cistern.jdbc.internal.pgbouncer;

import java.sql.SQLException;
import java.sql.SQLNonTransientConnectionException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Adds the cause and the fix to the errors that a pooler brings about. */
public final class PoolerErrors {
  private static final Pattern STARTUP_PARAMETER =
      Pattern.compile("unsupported startup parameter(?: in options)?: ([\\w.]+)");
  private static final Pattern DRIVER_STATEMENT = Pattern.compile("\\bS_\\d+\\b");

  private PoolerErrors() {}

  /** Returns what to throw for a failed login. */
  public static SQLException ofLogin(SQLException error) {
    Matcher refused = STARTUP_PARAMETER.matcher(String.valueOf(error.getMessage()));
    if (!refused.find()) {
      return error;
    }
    String name = refused.group(1);
    if (name.equals("extra_float_digits")) {
      return new SQLNonTransientConnectionException(
          "The pooler refuses the start-up parameter extra_float_digits, which older drivers always send. Set ignore_startup_parameters = extra_float_digits in PgBouncer, or upgrade the driver.",
          error.getSQLState(),
          error);
    }
    return new SQLNonTransientConnectionException(
        "The pooler refuses the start-up parameter %s%s. Remove it, and make it the role's default: ALTER ROLE ... SET %s = ..."
            .formatted(
                name,
                name.equals("search_path") ? ", which the driver sends for currentSchema" : "",
                name.equals("options") ? "name" : name),
        error.getSQLState(),
        error);
  }

  /** Returns what to throw for a failed statement. */
  static SQLException ofStatement(SQLException error) {
    String state = error.getSQLState();
    if (!("42P05".equals(state) || "26000".equals(state))
        || !DRIVER_STATEMENT.matcher(String.valueOf(error.getMessage())).find()) {
      return error;
    }
    return new SQLException(
        "%s. The driver's prepared statements are getting mixed up in a pooler that shares server sessions. Remove prepareThreshold, or set max_prepared_statements in PgBouncer 1.21 or later."
            .formatted(error.getMessage()),
        state,
        error);
  }
}
