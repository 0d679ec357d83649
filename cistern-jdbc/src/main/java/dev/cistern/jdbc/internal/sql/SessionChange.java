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
  /** Anything at all: the text does not say. */
  OPAQUE("a call or statement whose effect is unknown");

  private final String label;

  SessionChange(String label) {
    this.label = label;
  }

  /** Returns words for a log line. */
  public String label() {
    return label;
  }
}
