package dev.cistern.jdbc;

import static dev.cistern.jdbc.Rig.eventually;
import static dev.cistern.jdbc.Rig.execute;
import static dev.cistern.jdbc.Timing.spawn;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.postgresql.PGConnection;
import org.postgresql.ds.PGSimpleDataSource;
import org.postgresql.jdbc.PgConnection;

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
  void itCannotUndoTheNextBorrowersWrite(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      Connection kept = keep(target, rig);
      rig.db.inTransaction(
          c -> {
            execute(c, "INSERT INTO t VALUES (1)");
            return catchThrowable(kept::rollback);
          });
      assertThat(rig.rows()).containsExactly("1");
    }
  }

  @OnAll
  void itCannotReachAnIdleConnection(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      Connection kept = keep(target, rig);
      assertThatThrownBy(() -> execute(kept, "INSERT INTO t VALUES (1)"))
          .isInstanceOf(SQLException.class);
      assertThat(rig.text("SELECT count(*) FROM t")).isEqualTo("0");
    }
  }

  @OnAll
  void itCannotUndoTheWriteOfABorrowerWhoUnwrapsToo(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      Connection kept = keep(target, rig);
      rig.db.inTransaction(
          c -> {
            c.unwrap(kept.getClass());
            execute(c, "INSERT INTO t VALUES (1)");
            return catchThrowable(kept::rollback);
          });
      assertThat(rig.rows()).containsExactly("1");
    }
  }

  @Test
  void itCannotUndoAWriteOnADataSourceMadeElsewhere() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      PGSimpleDataSource source = new PGSimpleDataSource();
      source.setURL(rig.database.url());
      rig.db.setDataSource(source);
      Connection kept = keep(Target.POSTGRES, rig);
      rig.db.inTransaction(
          c -> {
            execute(c, "INSERT INTO t VALUES (1)");
            return catchThrowable(kept::rollback);
          });
      assertThat(rig.rows()).containsExactly("1");
    }
  }

  @Test
  void takingItWhileACancelIsUnderWayCostsTheConnectionToo() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      try (Connection connection = rig.db.getConnection()) {
        Statement statement = connection.createStatement();
        connection.unwrap(PGConnection.class);
        int sockets = rig.relay.accepted();
        rig.relay.freezeNew();
        Future<Throwable> query =
            spawn("query", () -> catchThrowable(() -> statement.execute("SELECT pg_sleep(60)")));
        eventually(() -> rig.running() == 1);
        Future<Throwable> cancel = spawn("cancel", () -> catchThrowable(statement::cancel));
        eventually(() -> rig.relay.accepted() > sockets);
        connection.unwrap(PgConnection.class);
        rig.relay.thaw();
        assertThat(cancel.get()).isNull();
        assertThat(query.get()).hasFieldOrPropertyWithValue("SQLState", "57014");
      }
      assertThat(rig.settle().replaced()).isOne();
    }
  }

  @OnServers
  void theCostIsToldOnceForEachPlace(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      for (int n = 0; n < 3; n++) {
        keep(target, rig);
      }
      assertThat(rig.log("WARN"))
          .singleElement()
          .asString()
          .contains("StaleDriverObjectTest.keep", "takes the driver's own", "sessionReset=NEVER");
    }
  }

  @Test
  void withoutResetsItCostsNothing() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      rig.db.setSessionReset(SessionReset.NEVER);
      assertThat(keep(Target.POSTGRES, rig)).isSameAs(keep(Target.POSTGRES, rig));
    }
  }

  /** On PostgreSQL that sends nothing. */
  @Test
  void itCannotChangeWhetherTheNextBorrowerCommits() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      Connection kept = keep(Target.POSTGRES, rig);
      var unused = catchThrowable(() -> kept.setAutoCommit(false));
      rig.run("INSERT INTO t VALUES (1)");
      assertThat(rig.rows()).containsExactly("1");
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
  void anAttachedFileIsNoReasonToKeepTheConnection(@TempDir Path folder) throws Exception {
    try (Rig rig = new Rig(Target.SQLITE, 1)) {
      rig.db.setConnectionInitSql("ATTACH '" + folder.resolve("memory_game.db") + "' AS m");
      keep(Target.SQLITE, rig);
      assertThat(rig.replaced()).isOne();
    }
  }
}
