package dev.cistern.jdbc.internal.dialect;

import dev.cistern.jdbc.internal.sql.SqlSyntax;

/**
 * The server's process or thread behind a connection. It is known only if nothing in between gives
 * out ids of its own.
 *
 * @param server tells this server, and on PostgreSQL this run of it, from any other
 * @param mark tells it from a later one with the same id: a time after its start on PostgreSQL, and
 *     the client's address on MySQL
 */
public record Backend(SqlSyntax syntax, long id, String server, String mark) {
  public static final String POSTGRES_SERVER =
      "extract(epoch FROM pg_postmaster_start_time())::text";
  public static final String MYSQL_SERVER = "CONCAT(@@global.hostname, ':', @@global.port)";
}
