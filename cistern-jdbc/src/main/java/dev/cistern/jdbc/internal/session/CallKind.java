package dev.cistern.jdbc.internal.session;

/** The kinds of call into the driver, which a deadline treats differently. */
public enum CallKind {
  STATEMENT("running a statement", true),
  BATCH("running a batch", true),
  FETCH("fetching rows", true),
  /** Of metadata or a large object. */
  READ("reading from the database", true),
  /** Of a large object, or of a row through its result set. */
  WRITE("writing to the database", true),
  COMMIT("committing", true),
  ROLLBACK("rolling back", false),
  /** Getters, setters, preparing and closing. */
  STATE("waiting for the driver", false);

  final String activity;

  /** Work can be refused. The rest is how a borrower gets out, so it is only ever cut short. */
  final boolean isWork;

  CallKind(String activity, boolean isWork) {
    this.activity = activity;
    this.isWork = isWork;
  }
}
