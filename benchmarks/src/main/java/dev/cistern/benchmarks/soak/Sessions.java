package dev.cistern.benchmarks.soak;

import dev.cistern.testbed.Database;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Random;

/** Ways to leave something behind in a session, and a query that sees each of them. */
final class Sessions {
  private static final List<String> CHANGES_ON_POSTGRES =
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
          "declare held cursor with hold for select 1");

  private static final List<String> CHANGES_ON_MYSQL =
      List.of(
          "set lock_wait_timeout = 4321",
          "/*!50000 SET time_zone = '+12:45' */",
          "set sql_mode = 'ANSI'",
          "set session transaction isolation level serializable",
          "set @tenant = 1",
          "select 2 into @tenant",
          "select @tenant := 3",
          "use information_schema",
          "create temporary table marker (id int)",
          "select get_lock('soak', 0)");

  private static final String STATE_ON_MYSQL =
      """
      select concat_ws(' | ', database(), @tenant, @@lock_wait_timeout, @@time_zone, @@sql_mode,
        @@transaction_isolation, @@transaction_read_only, (select count(*) from marker),
        is_used_lock('soak') <=> connection_id())
      """;

  private static final String STATE_ON_POSTGRES =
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

  private static final String EMPTY_AN_ACCOUNT = "update account set balance = 0 where id = 1";

  private final Site site;
  private final Findings findings;
  private final List<String> changes;
  private final String fresh;

  /** On MySQL, a temporary table shows only by hiding another. */
  static void create(Site site) {
    site.database().execute("create table marker as select 1 as id");
  }

  Sessions(Site site, Findings findings) throws SQLException {
    this.site = site;
    this.findings = findings;
    changes = site.isMySql() ? CHANGES_ON_MYSQL : CHANGES_ON_POSTGRES;
    try (Connection connection = site.database().connect()) {
      fresh = state(connection);
    }
  }

  /** To be called first by each borrower. */
  void expectFresh(Connection connection) throws SQLException {
    String seen = state(connection);
    if (!seen.equals(fresh)) {
      findings.breach(
          Check.NO_BLEED, "on %s a borrower saw [%s], not [%s]".formatted(site, seen, fresh));
    }
  }

  /** Tries to empty an account through a connection that someone else may have by now. */
  void expectDead(Connection closed) {
    try (closed;
        Statement statement = closed.createStatement()) {
      statement.execute(EMPTY_AN_ACCOUNT);
      findings.breach(Check.NO_BLEED, "a closed connection ran a statement");
    } catch (SQLException refused) {
      if (!"08003".equals(refused.getSQLState())) {
        findings.breach(Check.NO_BLEED, "a closed connection threw " + refused);
      }
    }
  }

  /** Changes a setting that does no harm to a transfer. */
  void change(Connection connection) throws SQLException {
    Sql.execute(connection, changes.get(0));
  }

  void dirty(Connection connection, Random random) throws SQLException {
    switch (random.nextInt(12)) {
      case 1 -> connection.setReadOnly(true);
      case 2 -> connection.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
      case 3 -> connection.setSchema("pg_catalog");
      case 4 -> connection.setClientInfo("ApplicationName", "someone else");
      case 5 -> connection.setNetworkTimeout(Runnable::run, 54_321);
      default -> {}
    }
    Statement statement = connection.createStatement(); // It is left open on purpose.
    String change = changes.get(random.nextInt(changes.size()));
    switch (random.nextInt(8)) {
      case 0 -> {
        statement.execute("begin");
        statement.execute(random.nextBoolean() ? EMPTY_AN_ACCOUNT : "select * from missing");
      }
      case 1, 2, 3, 4 -> {
        connection.setAutoCommit(false);
        statement.execute(change);
        if (random.nextBoolean()) {
          connection.commit();
        }
      }
      default -> statement.execute(change);
    }
  }

  private String state(Connection connection) throws SQLException {
    return Database.text(connection, site.isMySql() ? STATE_ON_MYSQL : STATE_ON_POSTGRES)
        + " | "
        + connection.isReadOnly()
        + " | "
        + connection.getNetworkTimeout();
  }
}
