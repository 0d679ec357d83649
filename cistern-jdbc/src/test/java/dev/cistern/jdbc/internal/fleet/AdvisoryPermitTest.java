package dev.cistern.jdbc.internal.fleet;

import static dev.cistern.jdbc.internal.fleet.TestFleet.await;
import static dev.cistern.jdbc.internal.fleet.TestFleet.hasPermit;
import static dev.cistern.jdbc.internal.fleet.TestFleet.size;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.jdbc.Pooler;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.PgBouncer;
import dev.cistern.testbed.Postgres;
import dev.cistern.testbed.Relay;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.net.URL;
import java.net.URLClassLoader;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;
import java.sql.Statement;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class AdvisoryPermitTest {
  private static final String PID = "SELECT pg_backend_pid()";
  private static final int KEY = FleetKey.of("orders").value();

  @AutoClose private final TestFleet fleet = new TestFleet(Postgres.shared());

  @Test
  void aBorrowerCannotDropThePermitNorLeaveALock() throws Exception {
    CisternDataSource pool = fleet.pool(5, 1);
    String pid = ask(pool, PID);
    for (String sql :
        List.of("DISCARD ALL", "select PG_ADVISORY_UNLOCK_ALL()", "SELECT pg_advisory_lock(42)")) {
      try (Connection connection = pool.getConnection();
          Statement statement = connection.createStatement()) {
        statement.execute(sql);
        assertThat(hasPermit(connection)).as("after %s", sql).isTrue();
      }
      assertThat(fleet.permits()).isEqualTo(1);
    }
    assertThat(fleet.db.text("SELECT pg_try_advisory_lock(42)")).isEqualTo("t");
    assertThat(ask(pool, PID)).isEqualTo(pid);
    assertThat(ask(pool, "SHOW client_connection_check_interval")).isEqualTo("1s");
    assertThat(ask(pool, "SHOW tcp_keepalives_idle")).isEqualTo("10");
  }

  @Test
  void aResetNeverLetsGoOfThePermit() throws Exception {
    CisternDataSource pool = fleet.pool(5, 1);
    String pid = ask(pool, PID);
    // A session that waits for the lock would get it in the shortest gap.
    try (Connection rival = fleet.db.connect();
        Statement waiting = rival.createStatement()) {
      Thread thread = new Thread(() -> execute(waiting, "SELECT pg_advisory_lock(" + KEY + ", 5)"));
      thread.start();
      await().until(() -> fleet.db.number("SELECT count(*) FROM pg_locks WHERE NOT granted") > 0);
      for (int i = 0; i < 20; i++) {
        ask(pool, "SELECT pg_advisory_lock(42)");
      }
      assertThat(ask(pool, PID)).isEqualTo(pid);
      assertThat(thread.isAlive()).isTrue();
      pool.close();
      thread.join();
    }
  }

  @Test
  void aPermitThatIsDroppedUnseenIsTakenAgain() throws Exception {
    fleet.db.execute(
        "CREATE VIEW innocent AS SELECT pg_advisory_unlock_all()::text AS x",
        "ALTER ROLE " + fleet.db.user() + " SET tcp_keepalives_idle = 3");
    CisternDataSource pool = fleet.pool(5, 1);
    pool.setAutoCommit(false);
    ask(pool, "SELECT x FROM innocent");
    await().until(() -> fleet.permits() == 1);
    assertThat(ask(pool, "SHOW tcp_keepalives_idle")).as("the operator's setting").isEqualTo("3");
  }

  @Test
  void aConnectionWithoutAPermitIsNeverLent() throws Exception {
    CisternDataSource pool = fleet.pool(1, 1);
    pool.setInitializationFailTimeout(-1);
    pool.setConnectionTimeout(1000);
    try (Connection rival = fleet.db.connect()) {
      Database.text(rival, "SELECT pg_advisory_lock(" + KEY + ", 1)");
      assertThatThrownBy(pool::getConnection)
          .isInstanceOf(SQLTransientConnectionException.class)
          .hasMessageContaining("waiting for its turn")
          .hasMessageContaining("fleet \"orders\"");
    }
    await().ignoreExceptions().until(() -> ask(pool, PID) != null);
  }

  @Test
  void aBorrowCostsNoRoundTripAndCountingIsNoBorrow() throws Exception {
    try (Relay relay = Relay.to(fleet.db.port());
        CisternDataSource pool = fleet.pool(fleet.db.at(relay.port()), 20, 2)) {
      ask(pool, PID);
      await().until(() -> size(pool) == 2);
      long borrows = pool.stats().borrows();
      long before = relay.roundTrips();
      long start = System.nanoTime();
      for (int i = 0; i < 500; i++) {
        ask(pool, "SELECT 1");
      }
      long background = 5 + (System.nanoTime() - start) / 100_000_000;
      assertThat(relay.roundTrips() - before).isBetween(500L, 500 + background);
      assertThat(pool.stats().borrows() - borrows).isEqualTo(500);
    }
  }

  @Test
  void theSizeCanChangeWhileRunningAndClosingFreesEverything() throws Exception {
    CisternDataSource pool = fleet.pool(8, 2);
    fleet.load(pool, 10);
    await().until(() -> size(pool) == 2);
    pool.setMaximumPoolSize(30);
    await().until(() -> size(pool) == 7);
    assertThat(pool.stats().maxSize()).isEqualTo(30);
    pool.setMaximumPoolSize(3);
    await().until(() -> fleet.permits() == 3);

    fleet.close();
    await().until(() -> fleet.permits() == 0);
  }

  @Test
  void startsNoThreadThatPinsTheApplicationsClassLoader() throws Exception {
    Thread current = Thread.currentThread();
    ClassLoader before = current.getContextClassLoader();
    try (URLClassLoader application = new URLClassLoader(new URL[0], before)) {
      current.setContextClassLoader(application);
      CisternDataSource pool = fleet.pool(5, 2);
      ask(pool, PID);
      current.setContextClassLoader(before);
      await().until(() -> size(pool) == 2);

      assertThat(Thread.getAllStackTraces().keySet())
          .noneMatch(thread -> application.equals(thread.getContextClassLoader()));
    } finally {
      current.setContextClassLoader(before);
    }
  }

  @Test
  void aServerThatRefusesToCheckItsClientsStillGetsKeepAlives() throws Exception {
    // As on Windows, whatever its version says: the value is refused with 22023.
    try (Connection connection = fleet.db.connect();
        Statement real = connection.createStatement()) {
      InvocationHandler refusing =
          (proxy, method, sql) -> real.execute(sql[0].toString().replace("'1000'", "'-1'"));
      Class<?>[] types = {Statement.class};
      new PermitIssuer("p", "orders", 5, Pooler.NONE)
          .watchClient(
              (Statement) Proxy.newProxyInstance(getClass().getClassLoader(), types, refusing));

      assertThat(Database.text(connection, "SHOW tcp_keepalives_idle")).isEqualTo("10");
    }
  }

  @Test
  void anotherDatabaseFailsAtStart() {
    CisternDataSource pool = fleet.pool(5, 1);
    pool.setJdbcUrl("jdbc:h2:mem:fleet");
    assertThatThrownBy(pool::getConnection).hasMessageContaining("needs PostgreSQL");
  }

  @Test
  void aPoolerFailsAtStartUnlessDeclaredToKeepSessions() throws Exception {
    try (PgBouncer pooler = PgBouncer.start(fleet.db, PgBouncer.Mode.SESSION)) {
      assertThatThrownBy(fleet.pool(pooler.database(), 5, 1)::getConnection)
          .hasMessageContaining("pooler=SESSION");
      assertThat(fleet.permits()).isZero();

      CisternDataSource declared = fleet.pool(pooler.database(), 5, 1);
      declared.setPooler(Pooler.SESSION);
      try (Connection connection = declared.getConnection()) {
        assertThat(hasPermit(connection)).isTrue();
      }
    }
  }

  private static String ask(CisternDataSource pool, String sql) throws SQLException {
    try (Connection connection = pool.getConnection()) {
      return Database.text(connection, sql);
    }
  }

  private static void execute(Statement statement, String sql) {
    try {
      statement.execute(sql);
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }
}
