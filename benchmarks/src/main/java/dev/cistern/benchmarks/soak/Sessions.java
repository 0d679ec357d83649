package dev.cistern.benchmarks.soak;

import dev.cistern.testbed.Database;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Random;

/** Ways to leave something behind in a session, and a query that sees each of them. */
final class Sessions {
  private static final List<String> CHANGES =
      List.of(
          "set lock_timeout = 4321",
          "/* quietly */ SET search_path = pg_catalog",
          "select 1; set time zone 'Pacific/Chatham'",
          "select set_config('soak.tenant', 'acme', false)",
          "do $$ begin perform set_config('work_mem', '7MB', false); end $$",
          "set session characteristics as transaction isolation level serializable",
          "set role guest",
          "create temp table scratch (id int)",
          "select 1 as id into temp scratch",
          "select pg_advisory_lock_shared(7)",
          "listen news",
          "prepare kept as select 1",
          "declare held cursor with hold for select 1",
          "begin; update public.account set balance = 0 where id = 0",
          "begin; select 1 / 0");

  private static final String STATE =
      """
      select concat_ws(' | ', current_user, current_setting('lock_timeout'),
        current_setting('search_path'), current_setting('TimeZone'), current_setting('work_mem'),
        coalesce(current_setting('soak.tenant', true), ''), current_setting('application_name'),
        current_setting('transaction_isolation'), current_setting('transaction_read_only'),
        to_regclass('pg_temp.scratch'), txid_current_if_assigned(),
        (select count(*) from pg_locks where pid = pg_backend_pid() and locktype = 'advisory'),
        (select count(*) from pg_listening_channels()),
        (select count(*) from pg_prepared_statements where from_sql),
        (select count(*) from pg_cursors where is_holdable))
      """;

  private final Findings findings;
  private final String fresh;

  Sessions(Servers servers, Findings findings) throws SQLException {
    this.findings = findings;
    servers
        .postgres
        .admin()
        .execute("create role guest", "grant guest to " + servers.database.user());
    try (Connection connection = servers.database.connect()) {
      fresh = state(connection);
    }
  }

  /** To be called first by each borrower. */
  void expectFresh(Connection connection) throws SQLException {
    String seen = state(connection);
    if (!seen.equals(fresh)) {
      findings.breach(Check.NO_BLEED, "a borrower saw [%s], not [%s]".formatted(seen, fresh));
    }
  }

  /** Tries to empty an account through a connection that someone else may have by now. */
  void expectDead(Connection closed) {
    try (closed;
        Statement statement = closed.createStatement()) {
      statement.execute("update public.account set balance = 0 where id = 1");
      findings.breach(Check.NO_BLEED, "a closed connection ran a statement");
    } catch (SQLException refused) {
      if (!"08003".equals(refused.getSQLState())) {
        findings.breach(Check.NO_BLEED, "a closed connection threw " + refused);
      }
    }
  }

  static void dirty(Connection connection, Random random) throws SQLException {
    switch (random.nextInt(12)) {
      case 0 -> connection.setAutoCommit(false);
      case 1 -> connection.setReadOnly(true);
      case 2 -> connection.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
      case 3 -> connection.setSchema("pg_catalog");
      case 4 -> connection.setClientInfo("ApplicationName", "someone else");
      case 5 -> connection.setNetworkTimeout(Runnable::run, 54_321);
      default -> {}
    }
    // The statement is left open on purpose.
    connection.createStatement().execute(CHANGES.get(random.nextInt(CHANGES.size())));
  }

  private static String state(Connection connection) throws SQLException {
    return Database.text(connection, STATE)
        + " | "
        + connection.isReadOnly()
        + " | "
        + connection.getNetworkTimeout();
  }
}
