package dev.cistern.benchmarks.soak;

import dev.cistern.Deadline;
import dev.cistern.Scope;
import dev.cistern.Work;
import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.jdbc.CommitOutcomeUnknownException;
import dev.cistern.jdbc.TransactionOptions;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import javax.sql.DataSource;

/** The load on one pool: transfers, tenants, and borrowers that misbehave. */
final class Bank {
  static final String UNKNOWN = "transfers of unknown outcome";
  static final String SWALLOWED = "errors that callers swallowed";
  static final Duration RECLAIM_AFTER = Duration.ofSeconds(3);

  private static final TransactionOptions RETRYING = TransactionOptions.defaults().withRetries(2);
  private static final String PAY = "update account set balance = balance + ? where id = ?";
  private static final String LOCK = "select id from account where id = ? for update";

  final Site site;
  final CisternDataSource pool;
  final Ledger ledger;
  final Tenants tenants;
  private final Sessions sessions;
  private final Stopwatch stopwatch;
  private final Findings findings;

  /** When the pool has every leaked connection back. Only the thread of the faults uses it. */
  private Deadline reclaimed = Deadline.after(Duration.ZERO);

  static void createSchema(Site site) {
    Ledger.create(site);
    Tenants.create(site);
    Sessions.create(site);
  }

  Bank(Scope owner, Site site, Stopwatch stopwatch, Findings findings) throws SQLException {
    this.site = site;
    this.stopwatch = stopwatch;
    this.findings = findings;
    ledger = new Ledger(site, findings);
    tenants = new Tenants(site, findings);
    sessions = new Sessions(site, findings);
    pool = owner.own(site.newPool());
    pool.awaitReady(Duration.ofSeconds(30));
  }

  /** Returns the name of its count of successes. */
  String committed() {
    return "transfers committed, " + site;
  }

  void work(Random random) {
    switch (random.nextInt(8)) {
      case 0 -> dirty(random);
      case 1, 2 -> visit(random);
      case 3, 4 -> transferByHand(pool, Stopwatch.someLimit(random), random);
      default -> transfer(random);
    }
  }

  private void transfer(Random random) {
    int id = ledger.nextId();
    book(
        id,
        Stopwatch.someLimit(random),
        () -> pool.inTransaction(RETRYING, connection -> moveNested(connection, id, random)));
  }

  private int moveNested(Connection connection, int id, Random random) throws SQLException {
    sessions.expectFresh(connection);
    Move move = Move.of(id, random);
    move.debit(connection);
    switch (random.nextInt(100)) {
      case 0 -> throw new ChangeOfMind();
      case 1 -> Sql.sleep(site, connection, 200);
      case 2 -> sessions.change(connection);
      default -> {}
    }
    try {
      pool.inTransaction(move::credit);
    } catch (SQLException e) {
      if (random.nextBoolean()) { // Code that swallows a failure must not commit half a transfer.
        throw e;
      }
      findings.count(SWALLOWED);
    }
    return move.record(connection);
  }

  /** Plain JDBC, in which the caller goes on to commit after an error that it does not need. */
  void transferByHand(DataSource source, Duration limit, Random random) {
    Move move = Move.of(ledger.nextId(), random);
    book(
        move.id(),
        limit,
        () -> {
          try (Connection connection = source.getConnection()) {
            sessions.expectFresh(connection);
            think(random);
            connection.setAutoCommit(false);
            move.debit(connection);
            move.credit(connection);
            move.record(connection);
            swallowAnError(connection, random);
            think(random);
            connection.commit();
            return move.id();
          }
        });
  }

  /** PostgreSQL gives up the transaction at any of these, and MySQL at the deadlock. */
  private void swallowAnError(Connection connection, Random random) {
    try {
      switch (random.nextInt(20)) {
        case 0, 1 -> Sql.execute(connection, "insert into account values (0, 0)");
        case 2 -> Sql.sleep(site, connection, 60); // It outlasts some deadlines.
        case 3, 4, 5, 6 -> {
          int first = random.nextInt(2);
          Sql.execute(connection, LOCK, first);
          think(random);
          Sql.execute(connection, LOCK, 1 - first);
        }
        default -> {}
      }
    } catch (SQLException e) {
      findings.count(SWALLOWED);
    }
  }

  /** Runs a transfer, and notes what its caller is told. */
  private void book(int id, Duration limit, Work<Integer, SQLException> transfer) {
    try {
      stopwatch.within(limit, "a transfer on " + site, transfer);
      ledger.committed(id);
      findings.count("transfers committed");
      findings.count(committed());
    } catch (CommitOutcomeUnknownException e) {
      findings.count(UNKNOWN);
    } catch (SQLException | ChangeOfMind e) {
      ledger.rolledBack(id);
      findings.count("transfers rolled back or never begun");
    }
  }

  private void visit(Random random) {
    try {
      stopwatch.within(
          Stopwatch.someLimit(random),
          "a tenant on " + site,
          () -> {
            try (Connection connection = pool.getConnection()) {
              tenants.visit(connection, random);
              return connection;
            }
          });
    } catch (SQLException e) {
      findings.count("sessions left after a failure");
    }
  }

  private void dirty(Random random) {
    try {
      Connection closed =
          stopwatch.within(
              Stopwatch.someLimit(random),
              "dirtying a session on " + site,
              () -> {
                try (Connection connection = pool.getConnection()) {
                  if (!connection.getAutoCommit()) {
                    findings.breach(Check.NO_BLEED, "a borrower found auto-commit off on " + site);
                  }
                  sessions.expectFresh(connection);
                  sessions.dirty(connection, random);
                  return connection;
                }
              });
      findings.count("sessions dirtied");
      sessions.expectDead(closed);
    } catch (SQLException e) {
      findings.count("sessions left after a failure");
    }
  }

  /** Stands for a remote call, during which early release or a pooler lends the session on. */
  static void think(Random random) {
    LockSupport.parkNanos(random.nextLong(TimeUnit.MILLISECONDS.toNanos(8)));
  }

  /** Forgets a connection in the middle of a transfer. */
  void leak(int account) {
    try {
      stopwatch.within(
          Duration.ofSeconds(1),
          "leaking a connection on " + site,
          () -> {
            Connection forgotten = pool.getConnection();
            findings.count("connections leaked");
            forgotten.setAutoCommit(false);
            Sql.execute(forgotten, PAY, -1, account);
            return account;
          });
    } catch (SQLException e) {
      findings.count("sessions left after a failure");
    }
    reclaimed = Deadline.after(RECLAIM_AFTER);
  }

  /** A leaked connection serves nobody, so the crowd waits until the pool has it back. */
  void overload() throws SQLException, InterruptedException {
    Thread.sleep(reclaimed.remaining().toMillis());
    new Crowd(site, pool, stopwatch, findings).surge();
  }

  /** Begins a transaction on every connection at once, and returns what is amiss. */
  Optional<String> lostCapacity() {
    try (Scope held = new Scope()) {
      for (int i = 0; i < Site.CONNECTIONS; i++) {
        stopwatch.within(
            Duration.ofMillis(500),
            "a borrow on " + site,
            () -> {
              Connection connection = held.own(pool.getConnection());
              connection.setAutoCommit(false);
              sessions.expectFresh(connection);
              return connection;
            });
      }
    } catch (SQLException e) {
      return Optional.of(site + ": " + e);
    }
    int open = Backends.count(site);
    return open == Site.CONNECTIONS && pool.stats().abandoned() == 0
        ? Optional.empty()
        : Optional.of(
            "%s has %d sessions, and the pool says %s; %d abandoned"
                .formatted(site, open, pool.stats(), pool.stats().abandoned()));
  }

  private record Move(int id, int payer, int payee, int amount) {
    static Move of(int id, Random random) {
      return new Move(
          id,
          random.nextInt(Ledger.ACCOUNTS),
          random.nextInt(Ledger.ACCOUNTS),
          random.nextInt(1, 1000));
    }

    void debit(Connection connection) throws SQLException {
      Sql.execute(connection, PAY, -amount, payer);
    }

    int credit(Connection connection) throws SQLException {
      Sql.execute(connection, PAY, amount, payee);
      return id;
    }

    int record(Connection connection) throws SQLException {
      Sql.execute(connection, "insert into transfer values (?, ?, ?, ?)", id, payer, payee, amount);
      return id;
    }
  }

  private static final class ChangeOfMind extends RuntimeException {
    private static final long serialVersionUID = 1L;
  }
}
