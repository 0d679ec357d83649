package dev.cistern.jdbc.sql;

/** A family of databases that read SQL alike. */
public enum Flavor {
  POSTGRESQL,
  /** MySQL and MariaDB. */
  MYSQL,
  H2,
  SQLITE,
  /** Any other, read as standard SQL. */
  GENERIC
}
