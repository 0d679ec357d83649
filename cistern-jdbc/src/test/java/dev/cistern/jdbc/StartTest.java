package dev.cistern.jdbc;

import static dev.cistern.jdbc.Rig.eventually;
import static dev.cistern.jdbc.Timing.spawn;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.sql.SQLTransientConnectionException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the first attempts to connect decide. */
class StartTest {
  private final AtomicInteger logins = new AtomicInteger();

  @ParameterizedTest
  @ValueSource(ints = {1, 8})
  void oneFreeConnectionOnTheServerIsEnough(int borrowers) throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 10)) {
      rig.admin.execute("ALTER ROLE " + rig.database.user() + " CONNECTION LIMIT 1");
      eventually(() -> rig.sessions() == 0);

      List<Future<String>> answers =
          Stream.generate(() -> spawn("borrower", () -> rig.text("SELECT 1")))
              .limit(borrowers)
              .toList();

      for (Future<String> answer : answers) {
        assertThat(answer.get()).isEqualTo("1");
      }
    }
  }

  @Test
  void aFirstAttemptThatHangsHoldsUpNoOther() throws Exception {
    CompletableFuture<Void> end = new CompletableFuture<>();
    try (Rig rig = new Rig(Target.POSTGRES, 2)) {
      rig.db.setCredentialsProvider(
          () -> {
            if (logins.incrementAndGet() == 1) {
              end.join();
            }
            return Credentials.of(rig.database.user(), rig.database.password());
          });
      rig.db.setConnectionTimeout(10_000);
      assertThat(rig.text("SELECT 1")).isEqualTo("1");
      end.complete(null);
    }
  }

  @Test
  void aPatientStartOutlastsRefusals() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 2)) {
      rig.db.setInitializationFailTimeout(30_000);
      rig.db.setCredentialsProvider(
          () ->
              Credentials.of(
                  rig.database.user(),
                  logins.incrementAndGet() <= 3 ? "wrong" : rig.database.password()));
      assertThat(rig.text("SELECT 1")).isEqualTo("1");
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {0, -1})
  void aPoolThatNeedsNoFirstConnectionRunsWithoutOne(long failTimeout) throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 2)) {
      rig.db.setInitializationFailTimeout(failTimeout);
      rig.db.setConnectionTimeout(250);
      rig.db.setPassword("wrong");
      assertThatThrownBy(rig.db::getConnection).isInstanceOf(SQLTransientConnectionException.class);
      assertThat(rig.db.isRunning()).isTrue();
    }
  }
}
