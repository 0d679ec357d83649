package dev.cistern.jdbc.internal.pgbouncer;

import static dev.cistern.jdbc.internal.pgbouncer.Bouncer.ask;
import static dev.cistern.jdbc.internal.pgbouncer.Bouncer.execute;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.Deadline;
import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.jdbc.CommitOutcomeUnknownException;
import dev.cistern.jdbc.Pooler;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.time.Duration;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** PgBouncer forgets a server connection whose client has left, while its backend waits on. */
class StalledCommitsTest {
  @AutoClose private final Bouncer bouncer = new Bouncer(Pooler.TRANSACTION, 2);

  @Test
  void theirBackendsCountAgainstThePoolUntilTheyEnd() throws Exception {
    bouncer.direct.execute(
        "CREATE TABLE t (n int)",
        "CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql"
            + " AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NULL; END'",
        "CREATE CONSTRAINT TRIGGER stall AFTER INSERT ON t INITIALLY DEFERRED"
            + " FOR EACH ROW EXECUTE FUNCTION stall()");
    CisternDataSource pool = bouncer.pool();

    try (Connection locker = bouncer.direct.connect()) {
      execute(locker, "SELECT pg_advisory_lock(1)");
      abandonACommit(pool);
      abandonACommit(pool);

      assertThatThrownBy(
              () -> Deadline.after(Duration.ofSeconds(1)).call(() -> ask(pool, "SELECT 1")))
          .isInstanceOf(SQLTimeoutException.class);
    }

    assertThat(ask(pool, "SELECT 1")).isEqualTo("1");
  }

  private static void abandonACommit(CisternDataSource pool) throws SQLException {
    try (Connection connection = pool.getConnection()) {
      connection.setAutoCommit(false);
      execute(connection, "INSERT INTO t VALUES (1)");
      assertThatThrownBy(() -> Deadline.after(Duration.ofMillis(300)).run(connection::commit))
          .isInstanceOf(CommitOutcomeUnknownException.class);
    }
  }
}
