package dev.cistern.jdbc;

import static dev.cistern.jdbc.Rig.execute;
import static dev.cistern.jdbc.Rig.look;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.cistern.junit.FailOnLeak;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Types;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A pool's first read of an id, in a session where an earlier borrower has drawn one. */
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
      makeKnown(rig, write.formatted(10));
      return readAfter(rig, write.formatted(20), read);
    }
  }

  /** Ids are cleared before a new write, so another borrower then draws one again. */
  private static void makeKnown(Rig rig, String write) throws SQLException {
    rig.run(write);
    rig.run("INSERT INTO s (n) VALUES (99)");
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
            ? "UPDATE s SET n = %d WHERE id = 1"
            : "INSERT INTO s (n) VALUES (2) ON DUPLICATE KEY UPDATE id = %d";
    assertThat(readAfterSecond(target, doubtful, lastId(target))).isEqualTo(REFUSED);
    assertThat(readAfterSecond(target, "INSERT INTO s VALUES (%d, NULL)", lastId(target)))
        .isEqualTo(REFUSED);
  }

  @OnServers
  void afterAKnownWriteThatDrewOneItIsTheBorrowersOwn(Target target) throws Exception {
    assertThat(readAfterSecond(target, "insert into s(n) values (%d)", lastId(target)))
        .isEqualTo("4");
    assertThat(readAfterSecond(target, "INSERT INTO s VALUES (DEFAULT, %d)", lastId(target)))
        .isEqualTo("4");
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

  @OnServers
  void aWriteThatReadsTheIdIsNoProofOfIt(Target target) throws Exception {
    try (Rig rig = rig(target)) {
      makeKnown(rig, "INSERT INTO u (id, n) VALUES (10, 0)");
      try (Connection connection = rig.db.getConnection()) {
        execute(connection, "INSERT INTO u (id, n) VALUES (20, 0)");
        String child = "INSERT INTO u (n) VALUES (length('a;b') + (%s))".formatted(lastId(target));
        assertThatThrownBy(() -> execute(connection, child))
            .hasFieldOrPropertyWithValue("SQLState", "55000");
      }
    }
  }

  @OnServers
  void aDrawThatComesAfterTheReadOrIsNeverSentIsNoProof(Target target) throws Exception {
    try (Rig rig = rig(target)) {
      makeKnown(rig, "INSERT INTO u (id, n) VALUES (10, 0)");
      try (Connection connection = rig.db.getConnection()) {
        execute(connection, "INSERT INTO u (id, n) VALUES (20, 0)");
        String both =
            target.isPostgres()
                ? "SELECT nextval('g'), currval('s_id_seq')"
                : "SELECT LAST_INSERT_ID(LAST_INSERT_ID() + 1)";
        assertThat(look(connection, both)).isEqualTo(REFUSED);
        assertThat(look(connection, lastId(target))).isEqualTo(REFUSED);
      }
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          INSERT INTO u VALUES (coalesce(%d, nextval('u_id_seq')), 1) | lastval() | refused with 55000
          INSERT INTO other.s (n) VALUES (%d) | currval('public.s_id_seq') | refused with 55000
          INSERT INTO other.s (n) VALUES (%d) | currval('s_id_seq') | refused with 55000
          INSERT INTO other.s (n) VALUES (%d) | currval('other.s_id_seq') | 2
          INSERT INTO t VALUES (%d) | lastval(), nextval('s_id_seq') | refused with 55000
          INSERT INTO t VALUES (%d) | currval('s_id_seq'); SELECT nextval('s_id_seq') | refused with 55000
          INSERT INTO t VALUES (%d) | setval('s_id_seq', currval('s_id_seq')) | refused with 55000
          INSERT INTO t VALUES (%d) | nextval('s_id_seq'), currval('s_id_seq') | 3
          SELECT setval('s_id_seq', %d, false) | currval('s_id_seq') | refused with 55000
          SELECT setval('u_id_seq', %d) | lastval() | refused with 55000
          INSERT INTO u (n) VALUES (%d) | currval('public.u_id_seq') | 2
          INSERT INTO public.u (n) VALUES (%d) | currval(pg_get_serial_sequence('u', 'id')) | 2
          INSERT INTO shares (n) VALUES (%d) | currval('g') | 2
          WITH x AS (SELECT %d v) INSERT INTO u (n) SELECT v FROM x | lastval() | 2
          WITH x AS (INSERT INTO u (n) SELECT 1 WHERE false) INSERT INTO t VALUES (%d) | lastval() | refused with 55000
          INSERT INTO u VALUES (%d, 1) ON CONFLICT (id) DO UPDATE SET n = nextval('g') | lastval() | refused with 55000
          INSERT INTO u VALUES (%d, (SELECT nextval('g') WHERE false)) | lastval() | refused with 55000
          SELECT %d > 0 OR nextval('g') > 0 | lastval() | refused with 55000
          SELECT %d, nextval('g') LIMIT 0 | lastval() | refused with 55000
          """)
  void onPostgres(String write, String read, String expected) throws Exception {
    try (Rig rig = rig(Target.POSTGRES)) {
      rig.directly(
          "CREATE SCHEMA other; CREATE TABLE other.s (id serial, n int)",
          "CREATE SEQUENCE g; CREATE TABLE shares (id int DEFAULT nextval('g'), n int)");
      makeKnown(rig, write.formatted(10));
      assertThat(readAfter(rig, write.formatted(20), "SELECT " + read)).isEqualTo(expected);
    }
  }

  @Test
  void anIdThatAViewDrewIsTheBorrowersOwnAndNoOneElses() throws Exception {
    try (Rig rig = rig(Target.POSTGRES)) {
      rig.run("CREATE VIEW next AS SELECT nextval('u_id_seq') v");
      for (int id = 1; id <= 2; id++) {
        try (Connection connection = rig.db.getConnection()) {
          execute(connection, "SELECT v FROM next", "INSERT INTO t VALUES (" + id + ")");
          assertThat(look(connection, "SELECT currval('u_id_seq')")).isEqualTo("" + id);
        }
      }
      assertThat(Rig.text("SELECT lastval()", rig.db)).isEqualTo(REFUSED);
      rig.run("SELECT v FROM next");
      assertThat(Rig.text("SELECT lastval()", rig.db)).isEqualTo(REFUSED);
    }
  }

  @Test
  void hsqldbsIdentityIsNoOtherBorrowers() throws Exception {
    try (CisternDataSource db = new CisternDataSource()) {
      db.setJdbcUrl("jdbc:hsqldb:mem:identity");
      db.setMaximumPoolSize(1);
      try (Connection connection = db.getConnection()) {
        execute(
            connection,
            "CREATE TABLE s (id int GENERATED ALWAYS AS IDENTITY (START WITH 7), n int)");
      }
      for (String expected : List.of(REFUSED, "0")) {
        try (Connection connection = db.getConnection()) {
          execute(connection, "INSERT INTO s (n) VALUES (1)");
        }
        assertThat(Rig.text("SELECT IDENTITY() FROM s", db)).isEqualTo(expected);
      }
    }
  }

  /** Outside PostgreSQL the last id is an identity column's, which a sequence leaves as it is. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          SELECT 1 FROM s                | IDENTITY(), NEXT VALUE FOR q     | refused with 55000
          SELECT 1 FROM s                | NEXT VALUE FOR q, IDENTITY()     | refused with 55000
          SELECT NEXT VALUE FOR q FROM s | IDENTITY()                       | refused with 55000
          VALUES NEXT VALUE FOR q        | IDENTITY()                       | refused with 55000
          VALUES NEXT VALUE FOR q        | CURRENT VALUE FOR q, IDENTITY()  | refused with 55000
          VALUES NEXT VALUE FOR q        | CURRENT VALUE FOR q              | 3
          """)
  void aSequenceIsNoProofOfAnIdentity(String first, String read, String expected) throws Exception {
    try (CisternDataSource db = new CisternDataSource()) {
      db.setJdbcUrl("jdbc:hsqldb:mem:" + UUID.randomUUID());
      db.setMaximumPoolSize(1);
      try (Connection connection = db.getConnection()) {
        execute(
            connection,
            "CREATE SEQUENCE q START WITH 3",
            "CREATE TABLE s (id int GENERATED ALWAYS AS IDENTITY (START WITH 7), n int)");
      }
      try (Connection connection = db.getConnection()) {
        execute(connection, "INSERT INTO s (n) VALUES (1)");
      }
      try (Connection connection = db.getConnection()) {
        execute(connection, first);
        assertThat(look(connection, "VALUES (" + read + ")")).isEqualTo(expected);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"LAST_INSERT_ID()", "NEXT VALUE FOR q * 0 + LAST_INSERT_ID()"})
  void aSequenceIsNoProofOfMariaDbsLastId(String read) throws Exception {
    try (Rig rig = rig(Target.MARIADB)) {
      rig.directly("CREATE SEQUENCE q");
      makeKnown(rig, "SELECT NEXT VALUE FOR q");
      try (Connection connection = rig.db.getConnection()) {
        execute(connection, "SELECT NEXT VALUE FOR q");
        assertThat(look(connection, "SELECT " + read)).isEqualTo(REFUSED);
      }
    }
  }

  @Test
  void anIdThatATriggerDrewIsReadWhenTheWriteIsNew() throws Exception {
    try (Rig rig = rig(Target.POSTGRES)) {
      rig.directly(
          "CREATE FUNCTION a() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.id := nextval('s_id_seq'); RETURN NEW; END $$",
          "CREATE TRIGGER a BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION a()");
      try (Connection connection = rig.db.getConnection()) {
        execute(connection, "UPDATE s SET n = 5", "INSERT INTO t VALUES (0)");
        assertThat(look(connection, "SELECT lastval()")).isEqualTo("2");
      }
    }
  }

  /** As the mappers that MyBatis generates do it. */
  @OnServers
  void anIdThatANullParameterDrewIsReadAfterAKnownWrite(Target target) throws Exception {
    assumeTrue(target.isMariaDb());
    try (Rig rig = rig(target)) {
      makeKnown(rig, "INSERT INTO t VALUES (1)");
      try (Connection connection = rig.db.getConnection();
          PreparedStatement insert = connection.prepareStatement("INSERT INTO s VALUES (?, 2)")) {
        execute(connection, "INSERT INTO t VALUES (2)");
        insert.setNull(1, Types.INTEGER);
        insert.executeUpdate();
        assertThat(look(connection, lastId(target))).isEqualTo("3");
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
