package dev.cistern.jdbc;

import static dev.cistern.jdbc.Rig.execute;
import static dev.cistern.jdbc.Rig.look;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.cistern.junit.FailOnLeak;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Types;
import org.junit.jupiter.api.Test;

/** A pool's first read of an id, in a session where an earlier borrower has drawn the id 1. */
@FailOnLeak
class FirstIdReadTest {
  private static final String REFUSED = "refused with 55000";

  private static String lastId(Target target) {
    return target.isPostgres() ? "SELECT lastval()" : "SELECT LAST_INSERT_ID()";
  }

  private static Rig rig(Target target) throws Exception {
    Rig rig = new Rig(target, 1);
    String serial = target.isPostgres() ? "serial" : "int AUTO_INCREMENT";
    rig.directly(
        "CREATE TABLE s (id %s PRIMARY KEY, n int UNIQUE)".formatted(serial),
        "CREATE TABLE u (id %s PRIMARY KEY, n int)".formatted(serial));
    rig.settle().run("INSERT INTO s (n) VALUES (1)");
    return rig;
  }

  /** One borrower runs the write with 10 and reads no id. The next runs it with 20, and does. */
  private static String readAfterSecond(Target target, String write, String read) throws Exception {
    try (Rig rig = rig(target)) {
      rig.run(write.formatted(10));
      return readAfter(rig, write.formatted(20), read);
    }
  }

  private static String readAfter(Rig rig, String write, String read) throws SQLException {
    try (Connection connection = rig.db.getConnection()) {
      execute(connection, write);
      return look(connection, read);
    }
  }

  @OnServers
  void afterANewWriteThatDrewNoneItIsAsInANewSession(Target target) throws Exception {
    try (Rig rig = rig(target)) {
      assertThat(readAfter(rig, "INSERT INTO s (id, n) VALUES (7, 7)", lastId(target)))
          .isEqualTo(target.isPostgres() ? REFUSED : "0");
    }
  }

  @OnServers
  void afterAKnownWriteThatDrewNoneItIsNoOtherBorrowers(Target target) throws Exception {
    assertThat(readAfterSecond(target, "INSERT INTO t VALUES (%d)", lastId(target)))
        .isEqualTo(target.isPostgres() ? REFUSED : "0");
    String doubtful =
        target.isPostgres()
            ? "UPDATE s SET n = %d"
            : "INSERT INTO s (n) VALUES (2) ON DUPLICATE KEY UPDATE id = %d";
    assertThat(readAfterSecond(target, doubtful, lastId(target))).isEqualTo(REFUSED);
    assertThat(readAfterSecond(target, "INSERT INTO s VALUES (%d, NULL)", lastId(target)))
        .isEqualTo(REFUSED);
  }

  @OnServers
  void afterAKnownWriteThatDrewOneItIsTheBorrowersOwn(Target target) throws Exception {
    assertThat(readAfterSecond(target, "insert into s(n) values (%d)", lastId(target)))
        .isEqualTo("3");
    assertThat(readAfterSecond(target, "INSERT INTO s VALUES (DEFAULT, %d)", lastId(target)))
        .isEqualTo("3");
  }

  @Test
  void onlyTheSequencesThatTheBorrowerDrewFromAreRead() throws Exception {
    String insert = "INSERT INTO u (n) VALUES (%d)";
    String own = "SELECT currval(pg_get_serial_sequence('u', 'id'))";
    assertThat(readAfterSecond(Target.POSTGRES, insert, own)).isEqualTo("2");
    assertThat(readAfterSecond(Target.POSTGRES, insert, own + ", currval('s_id_seq')"))
        .isEqualTo(REFUSED);
    String draw = "SELECT nextval('u_id_seq'), %d";
    assertThat(readAfterSecond(Target.POSTGRES, draw, "SELECT currval('u_id_seq')")).isEqualTo("2");
    assertThat(readAfterSecond(Target.POSTGRES, draw, "SELECT currval('s_id_seq')"))
        .isEqualTo(REFUSED);
  }

  @Test
  void anIdThatATriggerDrewIsReadWhenTheWriteIsNew() throws Exception {
    try (Rig rig = rig(Target.POSTGRES)) {
      rig.directly(
          "CREATE FUNCTION a() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.id := nextval('s_id_seq'); RETURN NEW; END $$",
          "CREATE TRIGGER a BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION a()");
      assertThat(readAfter(rig, "INSERT INTO t VALUES (0)", "SELECT lastval()")).isEqualTo("2");
    }
  }

  /** As the mappers that MyBatis generates do it. */
  @OnServers
  void anIdThatANullParameterDrewIsReadAfterAKnownWrite(Target target) throws Exception {
    assumeTrue(target.isMariaDb());
    try (Rig rig = rig(target)) {
      rig.run("INSERT INTO t VALUES (1)");
      try (Connection connection = rig.db.getConnection();
          PreparedStatement insert = connection.prepareStatement("INSERT INTO s VALUES (?, 2)")) {
        execute(connection, "INSERT INTO t VALUES (2)");
        insert.setNull(1, Types.INTEGER);
        insert.executeUpdate();
        assertThat(look(connection, lastId(target))).isEqualTo("2");
      }
    }
  }

  @Test
  void whereIdsCannotBeClearedAnotherBorrowersIsRefusedAndTheOwnIsRead() throws Exception {
    System.setProperty("derby.stream.error.file", "target/derby.log");
    for (boolean inserts : new boolean[] {true, false}) {
      try (CisternDataSource db = new CisternDataSource()) {
        db.setJdbcUrl("jdbc:derby:memory:ids" + inserts + ";create=true");
        db.setMaximumPoolSize(1);
        try (Connection connection = db.getConnection()) {
          execute(connection, "CREATE TABLE s (id int GENERATED ALWAYS AS IDENTITY, n int)");
        }
        try (Connection connection = db.getConnection()) {
          execute(connection, "INSERT INTO s (n) VALUES (1)");
        }
        try (Connection connection = db.getConnection()) {
          execute(connection, inserts ? "INSERT INTO s (n) VALUES (2)" : "SELECT n FROM s");
          assertThat(look(connection, "SELECT identity_val_local() FROM s"))
              .isEqualTo(inserts ? "2" : REFUSED);
        }
      }
    }
  }
}
