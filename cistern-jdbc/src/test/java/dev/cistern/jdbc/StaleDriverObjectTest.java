package dev.cistern.jdbc;

import static dev.cistern.jdbc.Rig.execute;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.sql.Connection;
import java.sql.SQLException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The driver's own connection, kept after the loan in which it was unwrapped. */
class StaleDriverObjectTest {
  private static Connection keep(Target target, Rig rig) throws Exception {
    String type =
        switch (target) {
          case POSTGRES, POSTGRES_TLS, POSTGRES_18 -> "org.postgresql.jdbc.PgConnection";
          case MARIADB -> "org.mariadb.jdbc.Connection";
          case MYSQL, MYSQL_8 -> "com.mysql.cj.jdbc.ConnectionImpl";
          case H2 -> "org.h2.jdbc.JdbcConnection";
          case SQLITE -> "org.sqlite.SQLiteConnection";
        };
    try (Connection connection = rig.db.getConnection()) {
      return (Connection) connection.unwrap(Class.forName(type));
    } finally {
      rig.settle();
    }
  }

  @OnAll
  void itCannotUndoTheWriteOfACommitThatReturns(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      Connection kept = keep(target, rig);
      Throwable failure =
          catchThrowable(
              () ->
                  rig.db.inTransaction(
                      c -> {
                        execute(c, "INSERT INTO t VALUES (1)");
                        return catchThrowable(kept::rollback);
                      }));
      assertThat(rig.rows()).hasSize(failure == null ? 1 : 0);
    }
  }

  @OnAll
  void itCannotReachAnIdleConnection(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      Connection kept = keep(target, rig);
      assertThatThrownBy(() -> execute(kept, "INSERT INTO t VALUES (1)"))
          .isInstanceOf(SQLException.class);
      assertThat(rig.text("SELECT count(*) FROM t")).isEqualTo("0");
      if (target.isServer()) {
        assertThat(Log.lines(rig.db, "WARN"))
            .anyMatch(line -> line.matches(".* at dev.cistern.jdbc.[RS].*Unwrap it anew.*"));
      }
    }
  }

  @OnServers
  void ifItIsLeftAloneTheConnectionServesOn(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      keep(target, rig);
      for (int n = 0; n < 3; n++) {
        rig.run(target.isPostgres() ? "SET app.a = 1" : "SET @a = 1");
        rig.run("INSERT INTO t VALUES (" + n + ")");
      }
      assertThat(rig.settle().replaced()).isZero();
    }
  }

  /** On PostgreSQL that sends nothing. */
  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void itCannotChangeWhetherTheNextBorrowerCommits(boolean autoCommit) throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      rig.db.setAutoCommit(autoCommit);
      keep(Target.POSTGRES, rig).setAutoCommit(!autoCommit);
      assertThatThrownBy(() -> rig.run("INSERT INTO t VALUES (1)"))
          .hasMessageContaining("auto-commit");
      rig.db.inTransaction(c -> c.createStatement().execute("INSERT INTO t VALUES (2)"));
      assertThat(rig.rows()).containsExactly("2");
    }
  }

  @Test
  void anUnwrapDoesNotEndADatabaseThatTheInitSqlAttached() throws Exception {
    try (Rig rig = new Rig(Target.SQLITE, 1)) {
      rig.db.setConnectionInitSql("ATTACH ':memory:' AS m");
      rig.run("CREATE TABLE m.kept AS SELECT 7 n");
      keep(Target.SQLITE, rig);
      assertThat(rig.text("SELECT n FROM m.kept")).isEqualTo("7");
    }
  }

  @Test
  void everyWayToATransactionStillWorksAfterAnUnwrap() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      keep(Target.POSTGRES, rig);
      try (Connection connection = rig.db.getConnection()) {
        execute(
            connection, "BEGIN", "INSERT INTO t VALUES (1)", "COMMIT", "INSERT INTO t VALUES (2)");
        connection.setAutoCommit(false);
        execute(
            connection, "INSERT INTO t VALUES (3)", "COMMIT", "BEGIN; INSERT INTO t VALUES (4)");
        connection.setAutoCommit(true);
        execute(connection, "INSERT INTO t VALUES (5)");
      }
      rig.db.inTransaction(c -> c.createStatement().execute("INSERT INTO t VALUES (6)"));
      rig.run("INSERT INTO t VALUES (7)");
      assertThat(rig.rows()).hasSize(7);
    }
  }
}
