package dev.cistern.jdbc.internal.sql;

import org.jspecify.annotations.Nullable;

/**
 * An entry of a database's catalogue that runs code.
 *
 * @param name what SQL calls it, or else words for a log line
 * @param body null if it cannot be read
 */
public record Definition(Trigger trigger, String name, @Nullable String body) {
  /** What makes the code run. */
  public enum Trigger {
    CALL,
    /** Its name, with or without a call: a view, or a function that is written like a column. */
    NAME,
    WRITE,
    /** A write to the table of this name. */
    TABLE_WRITE,
    /** It is declared immutable and reads a setting, so plans keep that setting's value. */
    PLANNING,
    /** DDL. */
    DEFINITION,
    ANY_SQL,
    LOGIN
  }

  /** Leaves out the body, which may hold a secret. */
  @Override
  public String toString() {
    return name;
  }
}
