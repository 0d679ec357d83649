package dev.cistern.jdbc.internal.sql;

/** A family of databases that read SQL alike. */
public enum SqlSyntax {
  POSTGRESQL,
  /** MySQL and MariaDB. */
  MYSQL,
  H2,
  SQLITE,
  /** Any other, read as standard SQL. */
  GENERIC
}
