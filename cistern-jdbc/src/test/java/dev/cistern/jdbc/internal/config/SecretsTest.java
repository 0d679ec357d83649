package dev.cistern.jdbc.internal.config;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.jdbc.Fuzz;
import java.io.IOException;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SecretsTest {
  private static final List<String> URLS =
      List.of(
          "jdbc:postgresql://db:5432/app?user=me&password=%s&ssl=true",
          "jdbc:postgresql://db/app?sslPassword=%s",
          "jdbc:postgresql://me:%s@db:5432/app",
          "postgres://me:%s@db/app?sslmode=require",
          "jdbc:mysql://(host=db,user=me,password=%s)/app",
          "jdbc:h2:mem:app;USER=me;PASSWORD=%s;MODE=MySQL",
          "jdbc:sqlserver://db:1433;accessToken=%s;encrypt=true",
          "jdbc:db2://db:50000/app:user=me;PWD=%s",
          "jdbc:oracle:thin:me/%s@//db:1521/app");

  @Test
  void hidesThePasswordAndKeepsWhatFollows() {
    assertThat(URLS)
        .filteredOn(url -> !url.contains("(host"))
        .allSatisfy(
            url ->
                assertThat(Secrets.maskUrl(url.replace("%s", "hunter2")))
                    .isEqualTo(url.replace("%s", "****")));
    assertThat(Secrets.maskUrl("jdbc:sqlserver://db;password={a;b=}};c=d};encrypt=true"))
        .isEqualTo("jdbc:sqlserver://db;password=****;encrypt=true");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "jdbc:postgresql://db:5432/app?user=me@example.com",
        "jdbc:postgresql://db/app?user=me@example.com&options=a:b",
        "jdbc:postgresql://[::1]:5432/app?user=me@example.com",
        "jdbc:mysql://db/app?allowPublicKeyRetrieval=true",
        "jdbc:oracle:thin:@//db:1521/app",
        "jdbc:sqlite:/data/app.db?foreign_keys=on"
      })
  void leavesAUrlWithoutASecretAlone(String url) {
    assertThat(Secrets.maskUrl(url)).isEqualTo(url);
  }

  /** Only what reads as a further parameter, such as "&a=", may end a password early. */
  @Test
  void noPartOfAPasswordWithSeparatorsShows() {
    Random random = Fuzz.random(4);
    String alphabet = "QQQQ0@:/?#&;,(){}'\"%\\ +\n";
    for (int i = 0; i < Fuzz.rounds(5_000); i++) {
      StringBuilder password = new StringBuilder();
      random
          .ints(1 + random.nextInt(12), 0, alphabet.length())
          .forEach(c -> password.append(alphabet.charAt(c)));
      String url = URLS.get(random.nextInt(URLS.size())).replace("%s", password);

      assertThat(Secrets.maskUrl(url)).as(url).doesNotContain("Q0", "QQ").contains("****");
      assertThat(Secrets.in(url, Map.of()).scrub(new SQLException("Bad URL " + url)).getMessage())
          .doesNotContain("Q0", "QQ");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"a", "a=", "password=a&", "password={&a=", "//a:@", "a ", "pwd=;a"})
  void masksAMegabyteOfAnyShape(String piece) {
    assertThat(Secrets.maskUrl(piece.repeat(1_000_000 / piece.length()) + "?password=hunter2"))
        .doesNotContain("hunter2");
  }

  @Test
  void anExceptionLosesItsSecretsButKeepsItsStateAndCauses() {
    SQLException thrown = new SQLException("no: hunter2", "28000", 7, new IOException("t0ken-1"));

    SQLException scrubbed =
        Secrets.in(null, Map.of("password", "hunter2", "accessToken", "t0ken-1")).scrub(thrown);

    assertThat(scrubbed.getMessage()).isEqualTo("no: ****");
    assertThat(scrubbed.getSQLState()).isEqualTo("28000");
    assertThat(scrubbed.getErrorCode()).isEqualTo(7);
    assertThat(scrubbed.getCause()).hasMessage("java.io.IOException: ****");
  }

  @Test
  void anExceptionWithoutASecretIsTheDriversOwn() {
    SQLException thrown = new SQLException("Message: login failed");

    assertThat((Object) Secrets.in(null, Map.of("password", "sa", "pwd", "")).scrub(thrown))
        .isSameAs(thrown);
  }
}
