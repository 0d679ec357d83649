package dev.cistern.benchmarks.soak;

import dev.cistern.Scope;
import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.jdbc.CommitOutcomeUnknownException;
import dev.cistern.jdbc.TransactionOptions;
import dev.cistern.testbed.Database;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Optional;
import java.util.Random;

/** The database's side of the load: transfers, and borrowers that misbehave. */
final class Bank {
  static final String COMMITTED = "transfers committed";
  static final String UNKNOWN = "transfers of unknown outcome";
  static final int CONNECTIONS = 6;

  private static final TransactionOptions RETRYING = TransactionOptions.defaults().withRetries(2);
  private static final String PAY = "update account set balance = balance + ? where id = ?";

  final CisternDataSource pool = new CisternDataSource();
  final Ledger ledger;
  final Sessions sessions;
  private final Servers servers;
  private final Stopwatch stopwatch;
  private final Findings findings;

  Bank(Scope owner, Servers servers, Stopwatch stopwatch, Findings findings) throws SQLException {
    this.servers = servers;
    this.stopwatch = stopwatch;
    this.findings = findings;
    ledger = new Ledger(servers.database, findings);
    sessions = new Sessions(servers, findings);
    owner.own(pool);
    pool.setJdbcUrl(servers.database.at(servers.toPostgres.port()).url());
    pool.setUsername(servers.database.user());
    pool.setPassword(servers.database.password());
    pool.setMaximumPoolSize(CONNECTIONS);
    pool.setReclaimAfter(3000);
    pool.awaitReady(Duration.ofSeconds(30));
  }

  void work(Random random) {
    if (random.nextInt(8) == 0) {
      dirty(random);
    } else {
      transfer(random);
    }
  }

  private void transfer(Random random) {
    int id = ledger.nextId();
    try {
      stopwatch.within(
          Stopwatch.someLimit(random),
          "a transfer",
          () -> pool.inTransaction(RETRYING, connection -> move(connection, id, random)));
      ledger.committed(id);
      findings.count(COMMITTED);
    } catch (CommitOutcomeUnknownException e) {
      findings.count(UNKNOWN);
    } catch (SQLException | ChangeOfMind e) {
      ledger.rolledBack(id);
      findings.count("transfers rolled back or never begun");
    }
  }

  private int move(Connection connection, int id, Random random) throws SQLException {
    sessions.expectFresh(connection);
    int payer = random.nextInt(Ledger.ACCOUNTS);
    int payee = random.nextInt(Ledger.ACCOUNTS);
    int amount = random.nextInt(1, 1000);
    execute(connection, PAY, -amount, payer);
    switch (random.nextInt(100)) {
      case 0 -> throw new ChangeOfMind();
      case 1 -> Database.text(connection, "select pg_sleep(0.2)");
      case 2 -> execute(connection, "set lock_timeout = 9876");
      default -> {}
    }
    try {
      pool.inTransaction(joined -> execute(joined, PAY, amount, payee));
    } catch (SQLException e) {
      if (random.nextBoolean()) { // Code that swallows a failure must not commit half a transfer.
        throw e;
      }
    }
    return execute(
        connection, "insert into transfer values (?, ?, ?, ?)", id, payer, payee, amount);
  }

  private void dirty(Random random) {
    try {
      Connection closed =
          stopwatch.within(
              Stopwatch.someLimit(random),
              "dirtying a session",
              () -> {
                try (Connection connection = pool.getConnection()) {
                  if (!connection.getAutoCommit()) {
                    findings.breach(Check.NO_BLEED, "a borrower found auto-commit off");
                  }
                  sessions.expectFresh(connection);
                  Sessions.dirty(connection, random);
                  return connection;
                }
              });
      findings.count("sessions dirtied");
      sessions.expectDead(closed);
    } catch (SQLException e) {
      findings.count("sessions left after a failure");
    }
  }

  /** Forgets a connection in the middle of a transfer. */
  void leak(int account) {
    try {
      stopwatch.within(
          Duration.ofSeconds(1),
          "leaking a connection",
          () -> {
            Connection forgotten = pool.getConnection();
            findings.count("connections leaked");
            forgotten.setAutoCommit(false);
            return execute(forgotten, PAY, -1, account);
          });
    } catch (SQLException e) {
      findings.count("sessions left after a failure");
    }
  }

  /** Borrows every connection at once, and returns what is amiss. */
  Optional<String> lostCapacity() {
    try (Scope held = new Scope()) {
      for (int i = 0; i < CONNECTIONS; i++) {
        sessions.expectFresh(
            held.own(stopwatch.within(Duration.ofMillis(500), "a borrow", pool::getConnection)));
      }
    } catch (SQLException e) {
      return Optional.of(e.toString());
    }
    String ours = "usename = '" + servers.database.user() + "'";
    long open =
        servers.postgres.admin().number("select count(*) from pg_stat_activity where " + ours);
    findings.note("leaked connections that the pool reported", pool.stats().leaks());
    return open == CONNECTIONS && pool.stats().abandoned() == 0
        ? Optional.empty()
        : Optional.of("the server has " + open + " sessions, and the pool says " + pool.stats());
  }

  private static int execute(Connection connection, String sql, int... values) throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      for (int i = 0; i < values.length; i++) {
        statement.setInt(i + 1, values[i]);
      }
      return statement.executeUpdate();
    }
  }

  private static final class ChangeOfMind extends RuntimeException {
    private static final long serialVersionUID = 1L;
  }
}
