package dev.cistern.jdbc.internal.config;

import java.sql.Connection;
import java.util.OptionalInt;

/** The isolation levels that HikariCP knows, some of them a single vendor's. */
enum Isolation {
  NONE(Connection.TRANSACTION_NONE),
  READ_UNCOMMITTED(Connection.TRANSACTION_READ_UNCOMMITTED),
  READ_COMMITTED(Connection.TRANSACTION_READ_COMMITTED),
  CURSOR_STABILITY(3),
  REPEATABLE_READ(Connection.TRANSACTION_REPEATABLE_READ),
  LAST_COMMITTED(5),
  SERIALIZABLE(Connection.TRANSACTION_SERIALIZABLE),
  SQL_SERVER_SNAPSHOT_ISOLATION_LEVEL(4096);

  private final int level;

  Isolation(int level) {
    this.level = level;
  }

  static OptionalInt of(MutableConfig config) {
    String text = config.text(Property.TRANSACTION_ISOLATION);
    if (text == null) {
      return OptionalInt.empty();
    }
    String name = text.replaceAll("[ -]", "_").replaceFirst("(?i)^TRANSACTION_", "");
    for (Isolation isolation : values()) {
      if (name.equalsIgnoreCase(isolation.name()) || text.matches("\\+?0*" + isolation.level)) {
        return OptionalInt.of(isolation.level);
      }
    }
    throw config.invalid(
        ("transactionIsolation is \"%s\". Use TRANSACTION_READ_UNCOMMITTED, TRANSACTION_READ_COMMITTED,"
                + " TRANSACTION_REPEATABLE_READ or TRANSACTION_SERIALIZABLE.")
            .formatted(NameMatcher.quotable(text)));
  }
}
