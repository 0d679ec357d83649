package dev.cistern.benchmarks.soak;

import dev.cistern.testbed.Database;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.BitSet;
import java.util.concurrent.atomic.AtomicInteger;

/** The bank's tables, and what each caller was told of its transfer, to compare with them. */
final class Ledger {
  static final int ACCOUNTS = 100;

  private static final long OPENING_BALANCE = 1_000_000;
  private static final String WRONG_BALANCES =
      """
      select count(*) from account left join (
        select id, sum(amount) as change from (
          select payee as id, amount from transfer union all select payer, -amount from transfer
        ) moves group by id
      ) changes using (id) where balance <> %d + coalesce(change, 0)
      """
          .formatted(OPENING_BALANCE);

  private final Database database;
  private final Findings findings;
  private final AtomicInteger ids = new AtomicInteger();

  // Guarded by this. A transfer of unknown outcome is in neither.
  private final BitSet committed = new BitSet();
  private final BitSet rolledBack = new BitSet();

  Ledger(Database database, Findings findings) {
    this.database = database;
    this.findings = findings;
    database.execute(
        "create table account (id int primary key, balance bigint not null)",
        "create table transfer (id int primary key, payer int, payee int, amount int)",
        "insert into account select generate_series(0, %d), %d"
            .formatted(ACCOUNTS - 1, OPENING_BALANCE),
        // One commit in twenty is slow, so that deadlines and faults often meet one in flight.
        "create function dawdle() returns trigger language plpgsql"
            + " as 'begin perform pg_sleep(0.03); return null; end'",
        "create constraint trigger slow_commit after insert on transfer initially deferred"
            + " for each row when (new.id % 20 = 0) execute function dawdle()");
  }

  int nextId() {
    return ids.incrementAndGet();
  }

  synchronized void committed(int id) {
    committed.set(id);
  }

  synchronized void rolledBack(int id) {
    rolledBack.set(id);
  }

  void audit() throws SQLException {
    long excess = database.number("select sum(balance) from account") - ACCOUNTS * OPENING_BALANCE;
    long wrong = database.number(WRONG_BALANCES);
    if (excess != 0 || wrong != 0) {
      findings.breach(
          Check.CONSERVED,
          "the total is off by %d; %d balances are wrong".formatted(excess, wrong));
    }
    BitSet stored = storedTransfers();
    synchronized (this) {
      committed.stream()
          .filter(id -> !stored.get(id))
          .forEach(id -> findings.breach(Check.COMMITS_EXIST, "transfer " + id + " is missing"));
      rolledBack.stream()
          .filter(stored::get)
          .forEach(id -> findings.breach(Check.ROLLBACKS_DO_NOT, "transfer " + id + " exists"));
      stored.andNot(committed);
    }
    findings.note("transfers of unknown outcome that had committed", stored.cardinality());
  }

  private BitSet storedTransfers() throws SQLException {
    BitSet stored = new BitSet();
    try (Connection connection = database.connect("defaultRowFetchSize=10000");
        PreparedStatement all = connection.prepareStatement("select id from transfer")) {
      connection.setAutoCommit(false);
      try (ResultSet rows = all.executeQuery()) {
        while (rows.next()) {
          stored.set(rows.getInt(1));
        }
      }
    }
    return stored;
  }
}
