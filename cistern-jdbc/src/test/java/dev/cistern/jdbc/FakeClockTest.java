package dev.cistern.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.testbed.FakeScheduler;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.time.Duration;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** The pool's own timing, on a clock that moves only when told. */
class FakeClockTest {
  private final FakeScheduler clock = new FakeScheduler();
  private final UnknownDriver driver = new UnknownDriver();
  private final CisternDataSource db =
      driver.pool(1, new CisternDataSource(new Properties(), clock));

  @AfterEach
  void close() {
    db.close();
  }

  private <T> Future<T> start(Callable<T> work) {
    FutureTask<T> task = new FutureTask<>(work);
    clock.start("borrower", task);
    clock.settle();
    return task;
  }

  private long calls(String name) {
    return driver.calls.stream().filter(name::equals).count();
  }

  @Test
  void stuckCallIsCancelledAtItsTimeoutAndAbortedAfterTheGrace() {
    db.setStatementTimeout(1000);
    driver.instead.put(
        "Statement.execute",
        () -> {
          clock.hangUntil(() -> calls("Connection.abort") > 0);
          throw new SQLException("closed", "08006");
        });
    driver.instead.put("Statement.cancel", () -> null);
    Future<Object> call =
        start(
            () -> {
              try (Connection connection = db.getConnection()) {
                Rig.execute(connection, "SELECT 1");
                return null;
              }
            });
    clock.advance(Duration.ofMillis(999));
    assertThat(calls("Statement.cancel")).isZero();
    clock.advance(Duration.ofMillis(1));
    assertThat(calls("Statement.cancel")).isOne();
    clock.advance(Duration.ofMillis(99));
    assertThat(call).isNotDone();
    clock.advance(Duration.ofMillis(1));
    assertThatThrownBy(call::get).hasCauseInstanceOf(SQLTimeoutException.class);
  }

  @Test
  void refusedLoginsPauseForLongerEachTime() {
    db.setInitializationFailTimeout(-1);
    driver.instead.put(
        "DataSource.getConnection",
        () -> {
          throw new SQLException("denied", "28000");
        });
    Future<Connection> borrow = start(db::getConnection);
    clock.advance(Duration.ofMillis(999));
    assertThat(calls("DataSource.getConnection")).isOne();
    // Pauses of 1, 2, 4, 8 and 10 s.
    clock.advance(Duration.ofSeconds(24));
    assertThat(calls("DataSource.getConnection")).isBetween(3L, 5L);
    assertThat(borrow).isNotDone();
  }

  @Test
  void retriesOfATransactionPauseForHalfASecondAtMost() {
    AtomicInteger attempts = new AtomicInteger();
    Future<Object> work =
        start(
            () ->
                db.inTransaction(
                    TransactionOptions.defaults().withRetries(20),
                    connection -> {
                      attempts.incrementAndGet();
                      throw new SQLException("conflict", "40001");
                    }));
    assertThat(attempts).hasValue(1);
    for (int retry = 1; retry <= 20; retry++) {
      clock.advance(Duration.ofMillis(500));
      assertThat(attempts).hasValueGreaterThan(retry);
    }
    assertThatThrownBy(work::get).hasRootCauseMessage("conflict");
  }

  @Test
  void deadlinesThatExpireTogetherEndTogetherAlthoughEveryCancelHangs() {
    int calls = 100;
    db.setMaximumPoolSize(calls);
    db.setStatementTimeout(5000);
    AtomicInteger aborts = new AtomicInteger();
    driver.instead.put("Connection.abort", aborts::incrementAndGet);
    driver.instead.put(
        "Statement.cancel",
        () -> {
          clock.hangUntil(() -> aborts.get() >= calls);
          return null;
        });
    driver.instead.put(
        "Statement.execute",
        () -> {
          clock.hangUntil(() -> aborts.get() >= calls);
          throw new SQLException("closed", "08006");
        });
    var unused =
        start(
            () -> {
              db.awaitReady(Duration.ofSeconds(30));
              return null;
            });
    clock.advance(Duration.ofSeconds(1));
    List<Future<Object>> all =
        IntStream.range(0, calls)
            .mapToObj(
                i ->
                    start(
                        () -> {
                          Rig.execute(db.getConnection(), "SELECT 1");
                          return null;
                        }))
            .toList();

    clock.advance(Duration.ofMillis(5099));
    assertThat(calls("Statement.cancel")).isEqualTo(32);
    clock.advance(Duration.ofMillis(1));

    assertThat(all)
        .allSatisfy(
            call -> assertThatThrownBy(call::get).hasCauseInstanceOf(SQLTimeoutException.class));
  }
}
