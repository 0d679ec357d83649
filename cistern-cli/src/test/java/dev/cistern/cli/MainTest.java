package dev.cistern.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.testbed.Database;
import dev.cistern.testbed.Postgres;
import dev.cistern.testbed.Relay;
import dev.cistern.testbed.ServerProcess;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MainTest {
  @Test
  void everyCommandHasHelpAndTheVersion() {
    assertThat(Run.of("--version").exits(0).out()).matches("cistern \\d+\\.\\d+\\S+\\s*");
    for (String command : Main.commandLine(Map.of()).getSubcommands().keySet()) {
      assertThat(Run.of("--help").exits(0).out()).contains(command);
      assertThat(Run.of(command + " --help").exits(0).out()).contains("Usage: cistern " + command);
    }
  }

  @Test
  void aMistypedOptionSuggestsTheNearest() {
    assertThat(Run.of("plan --instanses 3").exits(2).err()).contains("--instances");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          doctor -phunter2                           | '-p'
          doctor --user app hunter2                  | argument 4 belongs to no option
          doctor --watch postgres://me:hunter2@db/x  | --watch
          bench --sizes jdbc:x:db?password=hunter2   | --sizes
          """)
  void aMisplacedPasswordIsNotRepeated(String line, String hint) {
    assertThat(Run.of(line).exits(2).err()).contains(hint).doesNotContain("hunter2");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          --url jdbc:postgresql://127.0.0.1:PORT/x?password=hunter2 | refused
          --url jdbc:postgresql://127.0.0.1:none/x?password=hunter2 | jdbc:postgresql://host:5432
          --url postgres://me:hunter2@127.0.0.1:PORT/x              | refused
          --url jdbc:mariadb://me:hunter2@127.0.0.1:PORT/x          | jdbc:mariadb://127.0.0.1
          --url jdbc:mysql://127.0.0.1:PORT/x?password=hunter2      | --driver-path
          --url jdbc:oracle:thin:me/hunter2@127.0.0.1:PORT/x        | --driver-path
          --url jdbc:sqlserver://127.0.0.1:PORT;password=hunter2    | --driver-path
          --url me:hunter2@127.0.0.1                                | not a database URL
          --url jdbc:h2:mem:x --password hunter2                    | CISTERN_PASSWORD
          --url jdbc:h2:mem:x --driver-path no-such.jar             | no-such.jar
          --url jdbc:h2:mem:x                                       | only PostgreSQL, MySQL and MariaDB
          --json                                                    | --url is missing
          """)
  void aBadAddressGivesOneLineWithoutThePassword(String arguments, String hint) {
    String line = "doctor " + arguments.replace("PORT", "" + ServerProcess.freePort());
    assertThat(Run.of(line).failure()).contains(hint).doesNotContain("hunter2");
  }

  @Test
  void aWrongOrMissingPasswordSaysWhereToPutIt() {
    Database db = Postgres.shared().newDatabase();
    assertThat(Run.on(db.as(db.user(), "hunter2"), "doctor").failure())
        .contains("password authentication failed", "CISTERN_PASSWORD");
    String line = "doctor --url " + db.url() + " --user " + db.user();
    assertThat(Run.of(line).failure()).contains("CISTERN_PASSWORD");
    Run.of(Map.of("PGPASSWORD", db.password()), line).exits(0);
  }

  @Test
  void acceptsTheUrlFormOfOtherTools() {
    Database db = Postgres.shared().newDatabase();
    String url =
        "postgres://%s:%s@127.0.0.1:%d/%s"
            .formatted(db.user(), db.password(), db.port(), db.name());
    assertThat(Run.of("doctor --url " + url).exits(0).out()).doesNotContain(db.password());
  }

  @Test
  void aSilentServerEndsAtTheTimeout() {
    Database db = Postgres.shared().admin();
    try (Relay relay = Relay.to(db.port())) {
      relay.freeze();
      assertThat(Run.on(db.at(relay.port()), "doctor --timeout 200ms").failure())
          .contains("no answer", "200 ms");
    }
  }
}
