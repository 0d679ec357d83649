package dev.cistern.jdbc.internal.pgbouncer;

import static dev.cistern.jdbc.internal.pgbouncer.Bouncer.execute;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.cistern.jdbc.Pooler;
import dev.cistern.testbed.Postgres;
import java.sql.Connection;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The same on a server that cannot begin a transaction in the statement that ends another. */
@Tag("wide")
class OldSharedServerSessionTest extends SharedServerSessionTest {
  @Override
  Postgres server() {
    return Postgres.shared11();
  }

  /** A cancel that stopped a statement after the rollback would give the session away as it is. */
  @Test
  void nothingOfTheResetFollowsTheRollback() throws Exception {
    server().admin().execute("ALTER ROLE " + bouncer.direct.user() + " SET log_statement = 'all'");
    try (Connection connection = pool(Pooler.TRANSACTION).getConnection()) {
      connection.setAutoCommit(false);
      execute(connection, "SELECT pg_advisory_lock(11)");
      connection.rollback();
      assertThat(server().log().replaceAll("(?s).*pg_advisory_lock\\(11\\)", ""))
          .containsPattern("(?s)pg_advisory_unlock_all.*ROLLBACK\\n");
    }
  }

  @Test
  void aFailureInTheTextThatBeganTheTransactionCostsTheServerSession() throws Exception {
    try (Connection connection = pool(Pooler.TRANSACTION).getConnection()) {
      assertThat(
              catchThrowable(
                  () -> execute(connection, "BEGIN; SELECT pg_advisory_lock(1); SELECT 1 / 0")))
          .hasFieldOrPropertyWithValue("SQLState", "22012");
    }
    assertThat(bouncer.leftovers()).isEmpty();
  }
}
