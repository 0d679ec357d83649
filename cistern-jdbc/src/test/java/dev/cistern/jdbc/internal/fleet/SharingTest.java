package dev.cistern.jdbc.internal.fleet;

import static dev.cistern.jdbc.internal.fleet.TestFleet.await;
import static dev.cistern.jdbc.internal.fleet.TestFleet.size;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.Scope;
import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.jdbc.Pooler;
import dev.cistern.jdbc.internal.fleet.TestFleet.Load;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.Postgres;
import dev.cistern.testbed.Relay;
import java.sql.Connection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class SharingTest {
  @AutoClose private final TestFleet fleet = new TestFleet(Postgres.shared());

  @Test
  void sixPoolsOfTenShareFifteenConnectionsAndSurviveARestart() throws Exception {
    try (Postgres server = Postgres.start("max_connections=23");
        TestFleet small = new TestFleet(server)) {
      CisternDataSource idle = small.pool(15, 10);
      idle.getConnection().close();
      await().until(() -> size(idle) == 10);

      CisternDataSource busy = small.pool(15, 10);
      small.load(busy, 10);
      await().until(() -> size(busy) == 10);
      assertThat(size(idle)).isLessThanOrEqualTo(5);

      List<Load> late = Stream.generate(() -> small.load(small.pool(15, 10), 10)).limit(4).toList();
      await().until(() -> late.stream().allMatch(load -> size(load.pool()) >= 2));
      assertThat(small.failures).isEmpty();
      assertThat(server.log()).doesNotContain("too many", "remaining connection slots");

      server.restart();
      late.forEach(load -> load.served.set(0));
      await().until(() -> late.stream().allMatch(load -> load.served.get() > 5));

      for (Load load : late) {
        load.close();
        load.pool().close();
      }
      await().until(() -> size(busy) == 10);
    }
  }

  @Test
  void aNewcomerThatWaitedAtTheEntranceTakesOnePermit() throws Exception {
    try (Relay relay = Relay.to(fleet.db.port());
        Connection rival = fleet.db.connect()) {
      String permits = "SELECT pg_advisory_lock(%d, n) FROM generate_series(1, 2) n";
      Database.text(rival, permits.formatted(FleetKey.of("orders").value()));
      CisternDataSource pool = fleet.pool(fleet.db.at(relay.port()), 2, 5);
      Load load = fleet.load(pool, 1);
      await().until(() -> relay.accepted() >= 5);
      Database.text(rival, "SELECT pg_advisory_unlock_all()");
      await().until(() -> load.served.get() > 20);
      assertThat(pool.stats().created()).isEqualTo(1);
      load.close();
      pool.close();
    }
  }

  @Test
  void aPoolThatFreezesWhileGrowingLosesTheGrowthLock() throws Exception {
    CisternDataSource pool = fleet.pool(12, 3);
    try (Connection frozen = fleet.db.connect()) {
      AdvisoryPermit permit = new PermitIssuer("frozen", "orders", 12, Pooler.NONE).admit(frozen);
      assertThat(permit.beginGrowth()).isTrue();
      fleet.load(pool, 3);
      await().until(() -> size(pool) == 3);
      await().until(() -> fleet.permits() == 3);
      assertThat(frozen.isValid(1)).isFalse();
    }
  }

  @Test
  void anOpenThatGetsNoThreadGivesUpItsPlace() {
    AtomicBoolean outOfThreads = new AtomicBoolean();
    CisternDataSource pool = fleet.pool(20, 6);
    pool.setMinimumIdle(0);
    pool.setThreadFactory(
        task -> {
          boolean growing =
              Stream.of(new Throwable().getStackTrace())
                  .anyMatch(frame -> frame.toString().contains("Rebalancer.grow("));
          if (growing && outOfThreads.getAndSet(false)) {
            throw new OutOfMemoryError("unable to create native thread");
          }
          return new Thread(task);
        });
    fleet.load(pool, 3);
    await().until(() -> size(pool) >= 3);

    outOfThreads.set(true);
    fleet.load(pool, 5);

    await().dontCatchUncaughtExceptions().until(() -> !outOfThreads.get() && fleet.permits() == 6);
    assertThat(fleet.failures).isEmpty();
  }

  @Test
  @Tag("wide")
  void burstsDoNotMakeATightFleetLogInAgainAndAgain() throws Exception {
    List<CisternDataSource> pools = Stream.generate(() -> fleet.pool(12, 8)).limit(4).toList();
    LongSupplier logins = () -> pools.stream().mapToLong(pool -> pool.stats().created()).sum();
    long warm = 0;
    for (int burst = 0; burst < 50; burst++) {
      warm = burst == 20 ? logins.getAsLong() : warm;
      try (Load load = fleet.load(pools.get(burst % 4), 8)) {
        Thread.sleep(500);
      }
    }

    assertThat(logins.getAsLong() - warm).as("logins of 4 pools in 15 s").isLessThan(12);
    assertThat(fleet.failures).isEmpty();
  }

  @Test
  void morePoolsThanPermitsTakeTurns() {
    List<Load> loads = Stream.generate(() -> fleet.load(fleet.pool(2, 5), 2)).limit(4).toList();
    await().until(() -> loads.stream().allMatch(load -> load.served.get() > 0));
    assertThat(fleet.failures).isEmpty();
  }

  @Test
  void poolsThatDisagreeStayWithinTheLargerBudget() {
    Load larger = fleet.load(fleet.pool(8, 10), 10);
    await().until(() -> size(larger.pool()) == 7);
    Load smaller = fleet.load(fleet.pool(4, 10), 10);
    await().until(() -> smaller.served.get() > 20 && fleet.permits() <= 8);
    assertThat(fleet.failures).isEmpty();
  }

  @Test
  void growsThoughNoConnectionComesBackAndNeverTakesOneBack() throws Exception {
    CisternDataSource holder = fleet.pool(6, 10);
    holder.setMinimumIdle(0);
    try (Scope scope = new Scope()) {
      List<Connection> held = new ArrayList<>();
      while (held.size() < 5) {
        held.add(scope.own(holder.getConnection()));
      }
      Load other = fleet.load(fleet.pool(6, 10), 4);
      await().until(() -> other.served.get() > 10);
      for (Connection connection : held) {
        assertThat(TestFleet.hasPermit(connection)).isTrue();
      }
    }
  }

  @Test
  void othersMakeRoomWhenAnInstanceFreezes() {
    try (Relay relay = Relay.to(fleet.db.port())) {
      Load frozen = fleet.load(fleet.pool(fleet.db.at(relay.port()), 12, 7), 7);
      await().until(() -> size(frozen.pool()) == 7);
      Load steady = fleet.load(fleet.pool(12, 3), 3);
      await().until(() -> size(steady.pool()) == 3 && size(frozen.pool()) == 7);
      relay.freeze();

      List<Load> late = Stream.generate(() -> fleet.load(fleet.pool(12, 3), 1)).limit(3).toList();
      await().until(() -> late.stream().allMatch(load -> load.served.get() > 0));
      frozen.close();
    }
  }

  @Test
  void withoutABudgetAFullServerMeansServingFromWhatIsInHand() {
    fleet.server.admin().execute("ALTER ROLE " + fleet.db.user() + " CONNECTION LIMIT 2");
    try (Relay relay = Relay.to(fleet.db.port())) {
      CisternDataSource pool = fleet.pool(fleet.db.at(relay.port()), 0, 10);
      pool.setInitializationFailTimeout(-1);
      long start = System.nanoTime();
      Load load = fleet.load(pool, 10);
      await().until(() -> load.served.get() > 80);
      assertThat(fleet.failures).isEmpty();
      long seconds = Duration.ofNanos(System.nanoTime() - start).toSeconds();
      assertThat((long) relay.accepted()).isLessThan(40 + 10 * seconds);
      load.close();
      pool.close();
    }
  }
}
