package dev.cistern.benchmarks.soak;

import dev.cistern.testbed.Database;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.BitSet;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The bank's tables, and what each caller was told of its transfer, to compare with them. */
final class Ledger {
  static final int ACCOUNTS = 100;

  private static final long OPENING_BALANCE = 1_000_000;
  private static final int COMMIT_LOCK = 42;
  private static final String WRONG_BALANCES =
      """
      select count(*) from account left join (
        select id, sum(amount) as moved from (
          select payee as id, amount from transfer union all select payer, -amount from transfer
        ) moves group by id
      ) changes using (id) where balance <> %d + coalesce(moved, 0)
      """
          .formatted(OPENING_BALANCE);

  private final Site site;
  private final Database database;
  private final Findings findings;
  private final AtomicInteger ids = new AtomicInteger();

  // Guarded by this. A transfer of unknown outcome is in neither.
  private final BitSet committed = new BitSet();
  private final BitSet rolledBack = new BitSet();

  static void create(Site site) {
    site.database()
        .execute(
            "create table account (id int primary key, balance bigint not null)",
            "create table transfer (id int primary key, payer int, payee int, amount int)",
            IntStream.range(0, ACCOUNTS)
                .mapToObj(id -> "(" + id + ", " + OPENING_BALANCE + ")")
                .collect(Collectors.joining(", ", "insert into account values ", "")));
    if (!site.isMySql()) {
      // One commit in twenty is slow, so that deadlines and faults often meet one in flight.
      site.database()
          .execute(
              """
              create function dawdle() returns trigger language plpgsql as $$ begin
                perform pg_advisory_xact_lock_shared(%d);
                if new.id %% 20 = 0 then perform pg_sleep(0.03); end if;
                return null;
              end $$
              """
                  .formatted(COMMIT_LOCK),
              "create constraint trigger slow_commit after insert on transfer initially deferred"
                  + " for each row execute function dawdle()");
    }
  }

  /** Makes every commit of a transfer wait for a lock, until the administrator's session ends. */
  static void stallCommits(Site site, Connection administrator) throws SQLException {
    Sql.execute(
        administrator,
        site.isMySql()
            ? "flush tables with read lock"
            : "select pg_advisory_lock(" + COMMIT_LOCK + ")");
  }

  Ledger(Site site, Findings findings) {
    this.site = site;
    this.database = site.database();
    this.findings = findings;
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
          "on %s the total is off by %d; %d balances are wrong".formatted(site, excess, wrong));
    }
    BitSet stored = storedTransfers();
    synchronized (this) {
      committed.stream()
          .filter(id -> !stored.get(id))
          .forEach(id -> findings.breach(Check.COMMITS_EXIST, site + " lacks transfer " + id));
      rolledBack.stream()
          .filter(stored::get)
          .forEach(id -> findings.breach(Check.ROLLBACKS_DO_NOT, site + " has transfer " + id));
      stored.andNot(committed);
    }
    findings.add("transfers of unknown outcome that had committed", stored.cardinality());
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
