package dev.cistern.jdbc.internal.sql;

/** A kind of change to a session that outlasts the transaction. */
public enum SessionChange {
  SETTING("a setting"),
  ROLE("the role"),
  TEMP_OBJECT("a temporary object"),
  SESSION_LOCK("a session lock"),
  LOCK_RELEASE("a release of session locks"),
  LISTEN("LISTEN"),
  HELD_CURSOR("a held cursor"),
  PREPARE("SQL PREPARE"),
  USE("USE"),
  VARIABLE("a user variable"),
  PRAGMA("PRAGMA"),
  ATTACH("an attached database"),
  DISCARD("DISCARD"),
  /** By the catalogue, the SQL calls a routine that sets something or keeps a lock. */
  ROUTINE("what a routine sets or locks"),
  /** The SQL may reach a routine, view or trigger that may change the session. */
  INDIRECT("what a routine, view or trigger may change"),
  /** No reset undoes it. */
  PERMANENT("state that lasts as long as the connection"),
  /** Anything at all: the text does not say. */
  OPAQUE("a statement whose effect is unknown");

  private final String label;

  SessionChange(String label) {
    this.label = label;
  }

  /** Returns words for a log line. */
  public String label() {
    return label;
  }

  /** Returns false if the session may just as well be unchanged. */
  public boolean isDefinite() {
    return this != INDIRECT && this != OPAQUE;
  }
}
