package dev.cistern.jdbc.internal.pgbouncer;

import static dev.cistern.jdbc.internal.pgbouncer.Bouncer.ask;
import static dev.cistern.jdbc.internal.pgbouncer.Bouncer.execute;
import static dev.cistern.jdbc.internal.pgbouncer.Bouncer.prepareOften;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.jdbc.Pooler;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.Relay;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class PoolerModesTest {
  @Test
  void inSessionModeEverythingWorksAndIsReset() throws Exception {
    try (Bouncer bouncer = new Bouncer(Pooler.SESSION, 2)) {
      bouncer.direct.execute("CREATE SCHEMA tenant");
      CisternDataSource pool = bouncer.pool();
      pool.setSchema("tenant");
      assertThat(prepareOften(pool)).isEqualTo(prepareOften(bouncer.pool()));
      try (Connection connection = pool.getConnection()) {
        execute(connection, "SET work_mem = '13MB'");
        assertThat(Database.text(connection, "SHOW work_mem")).isEqualTo("13MB");
      }
      assertThat(ask(pool, "SHOW work_mem")).isEqualTo("4MB");
      assertThat(ask(pool, "SELECT current_schema")).isEqualTo("tenant");
      assertThat(bouncer.warnings(pool))
          .noneMatch(line -> line.contains("pooler=") || line.contains("a pooler"));
    }
  }

  @Test
  void inStatementModeQueriesWorkAndTransactionsAreRefused() throws Exception {
    try (Bouncer bouncer = new Bouncer(Pooler.STATEMENT, 1)) {
      CisternDataSource pool = bouncer.pool();
      assertThat(prepareOften(pool)).isEqualTo(prepareOften(bouncer.pool()));
      String fix = "set pooler=TRANSACTION";
      assertThatThrownBy(() -> pool.inTransaction(connection -> 1)).hasMessageContaining(fix);
      try (Connection connection = pool.getConnection()) {
        assertThatThrownBy(() -> execute(connection, "BEGIN")).hasMessageContaining(fix);
        assertThatThrownBy(
                () -> connection.setTransactionIsolation(Connection.TRANSACTION_SERIALIZABLE))
            .hasMessageContaining(fix);
      }
      assertThat(ask(pool, "SELECT 1")).isEqualTo("1");
      assertThat(pool.stats().destroyed()).isZero();
      assertThat(bouncer.leftovers()).isEmpty();

      CisternDataSource manual = bouncer.pool();
      manual.setAutoCommit(false);
      assertThatThrownBy(manual::getConnection).hasMessageContaining("autoCommit=false");
    }
  }

  @Test
  void anUndeclaredPoolerIsWarnedOfOnceAndAPlainProxyNever() throws Exception {
    try (Bouncer bouncer = new Bouncer(Pooler.TRANSACTION, 2);
        Relay relay = Relay.to(bouncer.direct.port())) {
      CisternDataSource undeclared = bouncer.pool();
      CisternDataSource relayed = bouncer.pool();
      relayed.setJdbcUrl(bouncer.direct.at(relay.port()).url());
      for (CisternDataSource pool : List.of(undeclared, relayed)) {
        pool.setPooler(Pooler.NONE);
        pool.setMaximumPoolSize(3);
        pool.awaitReady(Duration.ofSeconds(20));
      }
      assertThat(bouncer.warnings(undeclared)).singleElement().asString().contains("TRANSACTION");
      assertThat(bouncer.warnings(relayed)).isEmpty();
    }
  }

  @Test
  void fortyPoolsOfTenWorkThroughTwentyServerConnections() throws Exception {
    ExecutorService threads = Executors.newCachedThreadPool();
    try (Bouncer bouncer = new Bouncer(Pooler.TRANSACTION, 20)) {
      bouncer.direct.execute("CREATE TABLE t (caller int)");
      Set<Integer> backends = ConcurrentHashMap.newKeySet();
      CyclicBarrier allConnected = new CyclicBarrier(400);
      List<Callable<Void>> callers = new ArrayList<>();
      for (int i = 0; i < 40; i++) {
        CisternDataSource pool = bouncer.pool();
        pool.setMaximumPoolSize(10);
        for (int j = 0; j < 10; j++) {
          int caller = callers.size();
          callers.add(() -> work(pool, caller, allConnected, backends));
        }
      }
      for (Future<Void> outcome : threads.invokeAll(callers)) {
        outcome.get();
      }
      assertThat(bouncer.direct.column("SELECT count(*) FROM t GROUP BY caller"))
          .hasSize(400)
          .containsOnly("7");
      assertThat(backends).hasSizeBetween(2, 20);
    } finally {
      threads.shutdownNow();
    }
  }

  private static Void work(
      CisternDataSource pool, int caller, CyclicBarrier allConnected, Set<Integer> backends)
      throws Exception {
    try (Connection connection = pool.getConnection();
        PreparedStatement insert =
            connection.prepareStatement("INSERT INTO t VALUES (?) RETURNING pg_backend_pid()")) {
      allConnected.await(60, TimeUnit.SECONDS);
      connection.setAutoCommit(false);
      insert.setInt(1, caller);
      for (int i = 0; i < 7; i++) {
        try (ResultSet row = insert.executeQuery()) {
          row.next();
          backends.add(row.getInt(1));
        }
        connection.commit();
      }
    }
    return null;
  }
}
