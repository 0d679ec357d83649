package dev.cistern.jdbc.internal.sql;

/** What SQL may do that is no change to the session, but calls for an action of the pool. */
public enum SqlHint {
  /** It evaluates expressions, and so may run a routine. */
  EVALUATES,
  /** It may create or change a routine, or something that calls one. */
  DEFINES,
  /** It takes a value from a sequence, or sets the last id. */
  DRAWS_ID,
  /** It reads the last id that the session generated. */
  READS_ID,
  /** It reads the warnings or row counts of an earlier statement. */
  READS_DIAGNOSTICS,
  /** Of those, it reads the count of the last query's rows, which a write leaves as it is. */
  READS_FOUND_ROWS,
  /** It reads the session's own id. */
  READS_IDENTITY,
  /** It has a literal, whose meaning may depend on a setting such as the time zone. */
  HAS_LITERAL,
  /** It sets something, if only for the transaction. */
  SETS,
  /** It runs a routine that may commit. */
  ROUTINE_COMMITS,
  /** It runs a routine that may catch an error and go on. */
  ROUTINE_CATCHES,
  /** It only sets something. */
  ONLY_SETS,
  /** It may change how later SQL is parsed, by a setting that the server does not report. */
  CHANGES_PARSING,
  /** It may change which object an unqualified name stands for. */
  CHANGES_NAMES;

  @SuppressWarnings("EnumOrdinal") // The bits never leave this package.
  int bit() {
    return 1 << ordinal();
  }
}
