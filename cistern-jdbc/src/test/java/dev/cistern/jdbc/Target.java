package dev.cistern.jdbc;

/** The databases and drivers that the tests run on. */
enum Target {
  POSTGRES,
  POSTGRES_TLS,
  MARIADB,
  /** MariaDB through MySQL's driver. */
  MYSQL,
  H2,
  SQLITE;

  boolean isPostgres() {
    return this == POSTGRES || this == POSTGRES_TLS;
  }

  boolean isMariaDb() {
    return this == MARIADB || this == MYSQL;
  }

  boolean isServer() {
    return isPostgres() || isMariaDb();
  }

  /** Returns a query that takes far longer than any test waits, but ends if a cancel fails. */
  String endlessQuery() {
    return switch (this) {
      case POSTGRES, POSTGRES_TLS -> "SELECT pg_sleep(60)";
      case MARIADB, MYSQL -> "SELECT SLEEP(60)";
      case H2 -> "SELECT max(mod(x, 7)) FROM system_range(1, 500000000)";
      case SQLITE ->
          "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n LIMIT 200000000) SELECT max(x) FROM n";
    };
  }

  /** Returns a statement that inserts into {@code t}, and takes as long. */
  String endlessInsert() {
    return isMariaDb()
        ? "INSERT INTO t SELECT max(seq % 7) + 100 FROM seq_1_to_500000000"
        : "INSERT INTO t SELECT 99 FROM (" + endlessQuery() + ") endless";
  }

  String sleep(double seconds) {
    return (isPostgres() ? "SELECT pg_sleep(" : "SELECT SLEEP(") + seconds + ")";
  }

  String sessionIdQuery() {
    return isPostgres() ? "SELECT pg_backend_pid()" : "SELECT CONNECTION_ID()";
  }
}
