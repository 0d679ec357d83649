package dev.cistern.testbed;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ServersTest {
  @Test
  void postgresChecksPasswordsAndEndsSessions() throws Exception {
    Database db = Postgres.shared().newDatabase();
    assertThatThrownBy(() -> db.as(db.user(), "wrong").connect()).hasMessageContaining("password");
    try (Connection connection = db.connect()) {
      Postgres.shared().terminateSessions(db);
      assertThat(connection.isValid(5)).isFalse();
    }
  }

  @Test
  void postgresWithTlsIsCertifiedByTheSharedAuthority(@TempDir Path folder) throws Exception {
    Database db = Postgres.sharedWithTls().newDatabase();
    Path root = Files.writeString(folder.resolve("root.pem"), Authority.shared().certificatePem());
    db.connect("sslmode=verify-full", "sslrootcert=" + root).close();
    assertThatThrownBy(() -> db.connect("sslmode=disable")).hasMessageContaining("no encryption");
  }

  @Test
  void commitsWaitForALostStandbyAndAPromotedOneHasThem() {
    try (Postgres primary = Postgres.start();
        Postgres standby = primary.startStandby()) {
      Database db = primary.newDatabase();
      primary.loseSynchronousStandby();
      var write = CompletableFuture.runAsync(() -> db.execute("CREATE TABLE t AS SELECT 7"));
      String waiting = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
      await().until(() -> primary.admin().number(waiting) == 1);
      primary.dropSynchronousStandby();
      write.join();

      standby.catchUpWith(primary);
      Database replica = db.at(standby.port());
      assertThatThrownBy(() -> replica.execute("DELETE FROM t")).hasMessageContaining("read-only");
      primary.stop();
      standby.promote();
      assertThat(replica.number("DELETE FROM t RETURNING *")).isEqualTo(7);
      primary.startAgain();
      assertThat(db.number("SELECT * FROM t")).isEqualTo(7);
    }
  }

  @Test
  void mariaDbKeepsDataOverARestart() throws Exception {
    try (MariaDb server = MariaDb.start("max_connections=33")) {
      Database db = server.newDatabase();
      db.execute("CREATE TABLE t AS SELECT @@max_connections AS n");
      try (Connection connection = db.connect()) {
        server.terminateSessions(db);
        assertThat(connection.isValid(5)).isFalse();
      }
      server.restart();
      assertThat(db.number("SELECT n FROM t")).isEqualTo(33);
    }
  }

  @Test
  @Tag("wide")
  void theServersFromCondaForgeAreTheVersionsThatTheyClaim() {
    assertThat(Postgres.shared11().newDatabase().text("SHOW server_version")).startsWith("11.");
    assertThat(Postgres.shared18().newDatabase().text("SHOW server_version")).startsWith("18.");
    try (MySql server = MySql.start("max_connections=33")) {
      server.restart();
      assertThat(server.admin().text("SELECT concat(@@max_connections, ' ', version())"))
          .startsWith("33 8.4.");
    }
  }

  @ParameterizedTest
  @EnumSource
  void pgBouncerSharesAServerConnectionUnlessInSessionMode(PgBouncer.Mode mode) throws Exception {
    try (PgBouncer pooler = PgBouncer.start(Postgres.shared().newDatabase(), mode);
        Connection first = pooler.database().connect()) {
      String pid = Database.text(first, "SELECT pg_backend_pid()");
      assertThat(pooler.database().text("SELECT pg_backend_pid()").equals(pid))
          .isEqualTo(mode != PgBouncer.Mode.SESSION);
    }
  }
}
