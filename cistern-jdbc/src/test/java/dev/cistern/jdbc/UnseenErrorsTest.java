package dev.cistern.jdbc;

import static dev.cistern.jdbc.Rig.execute;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransactionRollbackException;
import java.util.List;

/** MySQL and MariaDB, when an error reaches the driver's own connection and no handle. */
class UnseenErrorsTest {
  private static Connection driversOwn(Target target, Connection handle) throws SQLException {
    return target == Target.MARIADB
        ? handle.unwrap(org.mariadb.jdbc.Connection.class)
        : handle.unwrap(com.mysql.cj.jdbc.ConnectionImpl.class);
  }

  @OnServers
  void aDeadlockFailsTheCommitOfEachTransaction(Target target) throws Exception {
    assumeFalse(target.isPostgres());
    try (Rig rig = new Rig(target, 1)) {
      for (boolean unwrapsFirst : List.of(true, false)) {
        try (Connection connection = rig.db.getConnection()) {
          Connection own = unwrapsFirst ? driversOwn(target, connection) : null;
          connection.setAutoCommit(false);
          for (int round = 0; round < 2; round++) {
            execute(own == null ? connection : own, "INSERT INTO t VALUES (10)");
            own = own == null ? driversOwn(target, connection) : own;
            WholeCommitTest.loseADeadlock(rig, own);
            execute(connection, "INSERT INTO t VALUES (11)");
            assertThatThrownBy(connection::commit)
                .isInstanceOf(SQLTransactionRollbackException.class);
          }
        }
      }
      assertThat(rig.rows()).isEmpty();
    }
  }

  @OnServers
  void savepointsAndProceduresDoNotHideIt(Target target) throws Exception {
    assumeFalse(target.isPostgres());
    try (Rig rig = new Rig(target, 1)) {
      rig.directly("CREATE PROCEDURE idle() DO 0");
      for (String sql : List.of("RELEASE SAVEPOINT a", "ROLLBACK TO a", "CALL idle()")) {
        try (Connection connection = rig.db.getConnection()) {
          connection.setAutoCommit(false);
          Connection own = driversOwn(target, connection);
          execute(connection, "SAVEPOINT a");
          execute(own, sql);
          WholeCommitTest.loseADeadlock(rig, own);
          assertThatThrownBy(connection::commit)
              .isInstanceOf(SQLTransactionRollbackException.class);
        }
      }
      assertThat(rig.rows()).isEmpty();
    }
  }

  @OnServers
  void anOlderSavepointOrAProceduresCommitIsNotTakenForIt(Target target) throws Exception {
    assumeFalse(target.isPostgres());
    try (Rig rig = new Rig(target, 1)) {
      rig.directly("CREATE PROCEDURE store() COMMIT");
      int id = 0;
      for (String sql : List.of("RELEASE SAVEPOINT a", "ROLLBACK TO a", "CALL store()")) {
        try (Connection connection = rig.db.getConnection()) {
          connection.setAutoCommit(false);
          String insert = "INSERT INTO t VALUES (" + ++id + ")";
          execute(connection, insert);
          if (id == 1) {
            connection.setSavepoint("a");
          } else if (id == 2) {
            execute(connection, "SAVEPOINT a");
          }
          Connection own = driversOwn(target, connection);
          assertThatThrownBy(() -> execute(own, insert)).isInstanceOf(SQLException.class);
          execute(own, sql);
          connection.commit();
        }
      }
      assertThat(rig.rows()).containsExactly("1", "2", "3");
    }
  }

  @OnServers
  void nothingElseDoes(Target target) throws Exception {
    assumeFalse(target.isPostgres());
    try (Rig rig = new Rig(target, 1);
        Connection connection = rig.db.getConnection()) {
      Connection own = driversOwn(target, connection);
      connection.setAutoCommit(false);
      int id = 0;
      for (String sql : List.of("DO 0", "COMMIT", "CREATE TABLE u (n int)", "BEGIN", "ROLLBACK")) {
        // The server refuses this once a transaction has begun.
        execute(own, "SET TRANSACTION ISOLATION LEVEL SERIALIZABLE");
        String insert = "INSERT INTO t VALUES (" + ++id + ")";
        execute(own, insert);
        assertThatThrownBy(() -> execute(own, insert)).isInstanceOf(SQLException.class);
        execute(own, sql);
        connection.commit();
      }
      assertThat(rig.rows()).containsExactly("1", "2", "3", "4");
    }
  }
}
