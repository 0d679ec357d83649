package dev.cistern.jdbc;

/** The databases and drivers that the tests run on. */
enum Target {
  POSTGRES,
  POSTGRES_TLS,
  MARIADB,
  /** MariaDB through MySQL's driver. */
  MYSQL,
  H2,
  SQLITE,
  /** MySQL 8.4 through its own driver. */
  MYSQL_8,
  POSTGRES_18;

  /** Whether only {@code ./check all} runs on it, apart from the tests that name it. */
  boolean isWide() {
    return this == POSTGRES_TLS || this == MYSQL_8 || this == POSTGRES_18;
  }

  boolean isPostgres() {
    return this == POSTGRES || this == POSTGRES_TLS || this == POSTGRES_18;
  }

  /** Whether the server speaks MySQL's protocol, as MariaDB and MySQL do. */
  boolean isMariaDb() {
    return this == MARIADB || this == MYSQL || this == MYSQL_8;
  }

  boolean isServer() {
    return isPostgres() || isMariaDb();
  }

  /** Returns a query that takes far longer than any test waits, but ends if a cancel fails. */
  String endlessQuery() {
    return switch (this) {
      case POSTGRES, POSTGRES_TLS, POSTGRES_18 -> "SELECT pg_sleep(60)";
      case MARIADB, MYSQL -> "SELECT SLEEP(60)";
      // On MySQL, a SLEEP that is the whole query returns 1 when it is killed, and no error.
      case MYSQL_8 -> "SELECT 1 FROM (SELECT 1 UNION SELECT 2) two WHERE SLEEP(30)";
      case H2 -> "SELECT max(mod(x, 7)) FROM system_range(1, 500000000)";
      case SQLITE ->
          "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n LIMIT 200000000) SELECT max(x) FROM n";
    };
  }

  /** Returns a statement that inserts into {@code t}, and takes as long. */
  String endlessInsert() {
    return isMariaDb() && this != MYSQL_8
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
