package dev.cistern.jdbc;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Timeout.ThreadMode.SEPARATE_THREAD;

import dev.cistern.testbed.Database;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The long inputs take a fraction of a second, and would take minutes if the work were quadratic.
 */
class SettingsFuzzTest {
  /** No driver takes it, so nothing connects. */
  private static final String NOWHERE = "jdbc:none:";

  private static final List<String> PIECES =
      List.of(
          "0|9|-|+|.| |s|ms|true|a|%|%s|%2|\\|\\E|,|=|&|;|?|:|//|@|{|}|'|\"|[|(|password=|key=|\0|\n|\u0130|\u0660|\ud83d"
              .split("\\|"));
  private static final List<String> KEYS =
      List.of(
          "maxLifetime",
          "maximumPoolSize",
          "failFast",
          "pooler",
          "transactionIsolation",
          "evictionRule");

  private static String soup(Random random) {
    return random
        .ints(random.nextInt(10), 0, PIECES.size())
        .mapToObj(PIECES::get)
        .collect(joining());
  }

  private static Properties with(String key, Object value) {
    Properties properties = new Properties();
    properties.put("jdbcUrl", "jdbc:h2:mem:");
    properties.put(key, value);
    return properties;
  }

  private static DataSourceSettings load(String key, Object value) {
    DataSourceSettings settings = new DataSourceSettings(with(key, value)) {};
    settings.seal(change -> {});
    return settings;
  }

  @Test
  void anyNameOrValueIsTakenOrRefusedInOneShortLine() {
    Random random = Fuzz.random(41);
    for (int round = Fuzz.rounds(1000); round > 0; round--) {
      String key = random.nextInt(4) == 0 ? soup(random) : KEYS.get(random.nextInt(KEYS.size()));
      String value = soup(random);

      Throwable thrown = catchThrowable(() -> load(key, value));

      if (thrown != null) {
        expectARefusal(thrown);
      }
    }
  }

  @ParameterizedTest
  @Timeout(value = 60, threadMode = SEPARATE_THREAD)
  @ValueSource(strings = {"9", "a.", "\u0130", "\u00df"})
  void aMegabyteIsRefusedInLinearTime(String piece) {
    String text = piece.repeat(1_000_000 / piece.length());

    expectARefusal(catchThrowable(() -> load(text, "1")));
    KEYS.forEach(key -> expectARefusal(catchThrowable(() -> load(key, text))));
  }

  private static void expectARefusal(Throwable thrown) {
    assertThat(thrown).isExactlyInstanceOf(IllegalArgumentException.class);
    assertThat(thrown.getMessage().length()).isLessThan(500);
    assertThat(thrown.getMessage()).doesNotContain("\n");
  }

  @Test
  void aTimeIsExactOrRefused() {
    Random random = Fuzz.random(42);
    Map<String, Integer> units = Map.of("", 1, "MS", 1, " s", 1000, "m", 60_000, "d", 86_400_000);
    for (int round = Fuzz.rounds(100); round > 0; round--) {
      BigInteger number = new BigInteger(random.nextInt(70), random);
      units.forEach(
          (unit, millis) -> {
            BigInteger exact = number.multiply(BigInteger.valueOf(millis));
            if (exact.bitLength() < Long.SIZE) {
              assertThat(load("initializationFailTimeout", number + unit))
                  .returns(exact.longValue(), DataSourceSettings::getInitializationFailTimeout);
            } else {
              expectARefusal(
                  catchThrowable(() -> load("initializationFailTimeout", number + unit)));
            }
          });
    }
    assertThatIllegalArgumentException()
        .isThrownBy(() -> load("maxLifetime", ChronoUnit.FOREVER.getDuration()))
        .withMessageContaining("maxLifetime");
  }

  static Stream<String> times() {
    return Stream.of(DataSourceSettings.class.getMethods())
        .filter(method -> List.of(method.getParameterTypes()).equals(List.of(long.class)))
        .map(method -> method.getName())
        .filter(name -> name.startsWith("set"))
        .map(name -> name.substring(3));
  }

  @ParameterizedTest
  @MethodSource("times")
  void theLongestTimeOverflowsNothing(String key) throws SQLException {
    try (CisternDataSource pool = new CisternDataSource(with(key, "" + Long.MAX_VALUE))) {
      pool.setMaximumPoolSize(1);
      try (Connection connection = pool.getConnection()) {
        assertThat(Database.text(connection, "select 1")).isEqualTo("1");
      }
    }
  }

  @Test
  void anyUrlIsRefusedWithoutItsPassword() {
    Random random = Fuzz.random(43);
    for (int round = Fuzz.rounds(300); round > 0; round--) {
      expectNoPassword(NOWHERE + soup(random) + "?password=hunter2" + soup(random));
    }
  }

  @Test
  @Timeout(value = 60, threadMode = SEPARATE_THREAD)
  void soIsAMegabyteOfUrl() {
    String url = NOWHERE + "db?password=hunter2";

    expectNoPassword(url + "a".repeat(1_000_000));
    expectNoPassword(
        url + IntStream.range(0, 100_000).mapToObj(i -> "&pwd=" + i).collect(joining()));
  }

  private static void expectNoPassword(String url) {
    try (CisternDataSource pool = new CisternDataSource(with("jdbcUrl", url))) {
      assertThatThrownBy(pool::getConnection)
          .isInstanceOf(SQLException.class)
          .satisfies(
              e -> assertThat(e.getMessage().contains("hunter2")).as(e.getMessage()).isFalse());
    }
  }

  @Test
  void aBackslashThatIsNoEscapeIsExplained(@TempDir Path folder) throws IOException {
    Path file = Files.writeString(folder.resolve("db.properties"), "jdbcUrl=jdbc:h2:C:\\users\\db");

    assertThatIllegalArgumentException()
        .isThrownBy(() -> new CisternDataSource(file.toString()))
        .withMessageContainingAll("db.properties", "backslash");
  }
}
