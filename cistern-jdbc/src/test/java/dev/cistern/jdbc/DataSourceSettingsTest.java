package dev.cistern.jdbc;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.zaxxer.hikari.HikariConfig;
import dev.cistern.BorrowTraces;
import dev.cistern.jdbc.internal.config.DataSourceConfig;
import java.io.IOException;
import java.io.StringReader;
import java.lang.reflect.Method;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Properties;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DataSourceSettingsTest {
  private static final String URL = "jdbc:h2:mem:settings";

  private final List<DataSourceConfig> changes = new ArrayList<>();

  private static DataSourceSettings load(String... lines) throws IOException {
    Properties properties = new Properties();
    properties.load(new StringReader(String.join("\r\n", lines)));
    return new DataSourceSettings(properties) {};
  }

  private DataSourceConfig start(String... lines) throws IOException {
    DataSourceSettings bean = load(lines);
    bean.setJdbcUrl(URL);
    return bean.seal(changes::add);
  }

  private static Stream<Method> hikariMethods(String name) {
    return Arrays.stream(HikariConfig.class.getMethods())
        .filter(method -> method.getName().matches(name))
        .filter(method -> !method.toString().matches(".*\\(.*zaxxer.*|\\w+ com.zaxxer.*"));
  }

  @Test
  void hasEverySetterOfHikariThatTakesNoTypeOfItsOwn() {
    assertThat(hikariMethods("set.*"))
        .hasSizeGreaterThan(30)
        .allSatisfy(m -> DataSourceSettings.class.getMethod(m.getName(), m.getParameterTypes()));
  }

  @Test
  void onlyTheLeakThresholdHasAnotherDefaultThanHikaris() throws Exception {
    List<String> different = new ArrayList<>();
    for (Method getter : hikariMethods("(get|is)(?!Class|Health|Metric).*").toList()) {
      Object ours = DataSourceSettings.class.getMethod(getter.getName()).invoke(load());
      if (!Objects.equals(ours, getter.invoke(new HikariConfig()))) {
        different.add(getter.getName());
      }
    }
    assertThat(different).containsExactly("getLeakDetectionThreshold");
  }

  @Test
  void theManualListsEverySetting() throws IOException {
    String page = Files.readString(Path.of("../docs/settings.md"));

    assertThat(DataSourceSettings.class.getMethods())
        .filteredOn(m -> m.getName().startsWith("set") && !m.isAnnotationPresent(Deprecated.class))
        .hasSizeGreaterThan(40)
        .allSatisfy(
            m -> assertThat(page).containsIgnoringCase("`" + m.getName().substring(3) + "`"));
  }

  @Test
  void settlesTimesAndSizesAsHikariDoes() throws IOException {
    Random random = Fuzz.random(5);
    long[] times = {-1, 0, 30, 9_999, 10_000, 29_999, 30_000, 30_999, 31_000, 120_000, 1_800_000};
    for (int i = 0; i < Fuzz.rounds(300); i++) {
      Properties properties = new Properties();
      properties.put("jdbcUrl", URL);
      properties.put("minimumIdle", "" + random.nextInt(13));
      properties.put("maxLifetime", "" + times[random.nextInt(times.length)]);
      properties.put("keepaliveTime", "" + times[random.nextInt(times.length)]);
      properties.put("idleTimeout", "" + times[1 + random.nextInt(times.length - 1)]);
      HikariConfig hikari = new HikariConfig(properties);
      DataSourceSettings ours = new DataSourceSettings(properties) {};

      hikari.validate();
      ours.seal(changes::add);

      assertThat(ours)
          .as("%s", properties)
          .returns(hikari.getMinimumIdle(), DataSourceSettings::getMinimumIdle)
          .returns(hikari.getMaxLifetime(), DataSourceSettings::getMaxLifetime)
          .returns(hikari.getKeepaliveTime(), DataSourceSettings::getKeepaliveTime)
          .returns(hikari.getIdleTimeout(), DataSourceSettings::getIdleTimeout);
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          readOnly=yes | readOnly is "yes", which is read as false
          autoCommit=1 | autoCommit is "1", which is read as false
          autoCommit= | autoCommit is "", which is read as false
          registerMbeans=true # for now | registerMbeans is "true # for now", which is read as false
          maximumPoolSize=3 & MaximumPoolSize=4 | are one setting, with two values
          """)
  void whatHikariReadsInItsOwnWayIsReadAlikeWithAWarning(String lines, String warning)
      throws IOException {
    Properties properties = new Properties();
    properties.load(new StringReader(lines.replace(" & ", "\n")));
    HikariConfig hikari = new HikariConfig(properties);
    Log.listen();

    assertThat(new DataSourceSettings(properties) {})
        .returns(hikari.isReadOnly(), DataSourceSettings::isReadOnly)
        .returns(hikari.isAutoCommit(), DataSourceSettings::isAutoCommit)
        .returns(hikari.isRegisterMbeans(), DataSourceSettings::isRegisterMbeans)
        .returns(hikari.getMaximumPoolSize(), DataSourceSettings::getMaximumPoolSize);
    assertThat(Log.text()).contains(warning);
  }

  /**
   * A data source's url overwrites its databaseName, or the reverse: the order picks the database.
   */
  @Test
  void driverPropertiesAreSetInHikarisOrder() {
    Properties properties = new Properties();
    properties.put("jdbcUrl", URL);
    for (String name : List.of("url", "databaseName", "serverName", "portNumber", "user", "ssl")) {
      properties.put("dataSource." + name, "x");
    }

    DataSourceConfig settings = new DataSourceSettings(properties) {}.seal(changes::add);

    assertThat(List.<Object>copyOf(settings.source().properties().keySet()))
        .isEqualTo(List.copyOf(new HikariConfig(properties).getDataSourceProperties().keySet()));
  }

  @Test
  void anIsolationLevelMayBeAnyFormOfItsNumber() throws IOException {
    assertThat(start("transactionIsolation=08").isolation())
        .hasValue(Connection.TRANSACTION_SERIALIZABLE);
  }

  /** As a hook written for HikariCP is, once that jar has gone. */
  @Test
  void aClassWhoseInterfaceIsMissingIsRefusedWithTheFix() {
    Thread thread = Thread.currentThread();
    ClassLoader usual = thread.getContextClassLoader();
    thread.setContextClassLoader(
        new ClassLoader(usual) {
          @Override
          protected Class<?> findClass(String name) {
            throw new NoClassDefFoundError("com/zaxxer/hikari/SQLExceptionOverride");
          }
        });
    try {
      assertThatIllegalArgumentException()
          .isThrownBy(() -> load("exceptionOverrideClassName=app.Keep"))
          .withMessageContainingAll("app.Keep", "SQLExceptionOverride", "jdbc.EvictionRule");
    } finally {
      thread.setContextClassLoader(usual);
    }
  }

  @Test
  void readsAFileAsPeopleTypeIt() throws IOException {
    DataSourceConfig settings =
        start(
            "\uFEFFmaximum-pool-size = 7  ",
            "",
            "CONNECTION_TIMEOUT: 10 S",
            "maxlifetime 5m\t",
            "autoCommit=False ",
            "transactionIsolation=repeatable read",
            "sessionReset=always ",
            "catalog=  ",
            "password=ends with a space ",
            "dataSource.cachePrepStmts=true");

    assertThat(settings.maximumPoolSize()).isEqualTo(7);
    assertThat(settings.minimumIdle()).isEqualTo(7);
    assertThat(settings.connectionTimeout()).isEqualTo(ofSeconds(10));
    assertThat(settings.connectTimeout()).isEqualTo(ofSeconds(30));
    assertThat(settings.maxLifetime()).isEqualTo(ofMinutes(5));
    assertThat(settings.autoCommit()).isFalse();
    assertThat(settings.isolation()).hasValue(Connection.TRANSACTION_REPEATABLE_READ);
    assertThat(settings.sessionReset()).isEqualTo(SessionReset.ALWAYS);
    assertThat(settings.catalog()).isNull();
    assertThat(settings.source().properties()).containsEntry("cachePrepStmts", "true");
    assertThat(load("password=a ").getPassword()).isEqualTo("a ");
  }

  @ParameterizedTest
  @CsvSource({"# Orders,0", "!Orders,0", "'',0", "dataSource.ssl=true,1"})
  void aByteOrderMarkMayStandBeforeAnyFirstLine(String first, int driverProperties)
      throws IOException {
    for (String mark : List.of("\uFEFF", "\u00EF\u00BB\u00BF")) {
      DataSourceConfig settings = start(mark + first, "maximumPoolSize=7");

      assertThat(settings.maximumPoolSize()).isEqualTo(7);
      assertThat(settings.source().properties()).hasSize(driverProperties);
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          maxPoolSize=5 | There is no setting "maxPoolSize". Did you mean maximumPoolSize?
          minIdle=5 | Did you mean minimumIdle?
          maxWait=1s | Did you mean connectionTimeout?
          maxSize=5 | Did you mean maximumPoolSize?
          max-total=5 | Did you mean maximumPoolSize?
          leakThreshold=1s | Did you mean leakDetectionThreshold?
          user=me | Did you mean username?
          spring.datasource.hikari.read-only=true | Did you mean readOnly?
          cachePrepStmts=true | A property of the driver starts with "dataSource.".
          maximumPoolSize=0 | maximumPoolSize is 0. Set it to 1 or more.
          maximumPoolSize=ten | maximumPoolSize is "ten". Use a whole number.
          idleTimeout=1,000 | idleTimeout is "1,000". Use milliseconds, or a time such as 30s
          idleTimeout=999999999999999d | Use milliseconds
          strictPooler=yes | strictPooler is "yes". Use true or false.
          pooler=pgbouncer | Use one of [NONE, SESSION, TRANSACTION, STATEMENT].
          transactionIsolation=strong | transactionIsolation is "strong". Use TRANSACTION_READ
          driverClassName=org.Missing | driverClassName is "org.Missing", which is not on the class path
          exceptionOverrideClassName=java.lang.String | not a dev.cistern.jdbc.EvictionRule
          metricsTrackerFactory=a.B | Add cistern-micrometer
          metricRegistry=java:comp/env/metrics | Add cistern-micrometer
          url=a & jdbcUrl=b | jdbcUrl and url are one setting, with two values.
          driverClassName=org.h2.Driver & dataSourceClassName=a.B | both set. Remove one.
          poolName=orders & fleetBudget=5 | Pool "orders": fleetBudget is 5 but fleetName is not set.
          fleetName=a | fleetName is "a" but fleetBudget is not set.
          fleetName=a & fleetBudget=5 & pooler=transaction | do not work with pooler=TRANSACTION
          """)
  void aBadSettingIsRefusedWithTheFix(String lines, String message) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> start(lines.split(" & ")))
        .withMessageContaining(message);
  }

  @Test
  void anyPropertiesLoadOrAreRefusedClearlyWithoutThePassword() {
    Random random = Fuzz.random(6);
    List<String> keys =
        Arrays.stream(DataSourceSettings.class.getMethods())
            .filter(method -> method.getName().startsWith("set"))
            .map(method -> method.getName().substring(3))
            .sorted()
            .toList();
    List<String> values =
        List.of(
            "",
            " ",
            "0",
            "-1",
            "5",
            "9223372036854775807",
            "1e3",
            "10s",
            "true",
            "%s",
            "[",
            "\0",
            "java.lang.Object",
            "jdbc:x://me:hunter2@db",
            "jdbc:x:db?password=hunter2");
    for (int i = 0; i < Fuzz.rounds(2_000); i++) {
      StringBuilder key = new StringBuilder(keys.get(random.nextInt(keys.size())));
      if (random.nextInt(4) == 0) {
        key.setCharAt(random.nextInt(key.length()), (char) random.nextInt(200));
      }
      Properties properties = new Properties();
      properties.put("jdbcUrl", URL);
      properties.put(key.toString(), values.get(random.nextInt(values.size())));

      Throwable thrown =
          catchThrowable(() -> new DataSourceSettings(properties) {}.seal(changes::add));

      if (thrown != null) {
        assertThat(thrown)
            .as("%s", properties)
            .isExactlyInstanceOf(IllegalArgumentException.class)
            .hasMessageEndingWith(thrown.getMessage().contains("Did you mean") ? "?" : ".")
            .hasMessageNotContaining("hunter2");
      }
    }
  }

  @Test
  void onlyLiveSettingsChangeAfterTheStart() throws IOException {
    DataSourceSettings bean = load("jdbcUrl=" + URL, "poolName=orders");
    bean.seal(changes::add);

    bean.setMaximumPoolSize(3);

    assertThat(changes)
        .singleElement()
        .returns(3, DataSourceConfig::maximumPoolSize)
        .returns(3, DataSourceConfig::minimumIdle);
    assertThatIllegalStateException()
        .isThrownBy(() -> bean.setSchema("other"))
        .withMessageStartingWith("Pool \"orders\" has started, so schema can no longer change.");
  }

  @Test
  void aChangeThatThePoolRefusesIsUndone() throws IOException {
    DataSourceSettings bean = load("jdbcUrl=" + URL);
    bean.seal(
        settings -> {
          throw new IllegalArgumentException("too many");
        });

    assertThatIllegalArgumentException().isThrownBy(() -> bean.setMaximumPoolSize(99));
    assertThat(bean.getMaximumPoolSize()).isEqualTo(10);
  }

  @Test
  void anExplicitLeakThresholdTracesEveryBorrowUnlessToldOtherwise() throws IOException {
    assertThat(start().borrowTraces()).isEqualTo(BorrowTraces.SAMPLED);
    assertThat(start("leakDetectionThreshold=5s").borrowTraces()).isEqualTo(BorrowTraces.ALWAYS);
    assertThat(start("leakDetectionThreshold=5s", "borrowTraces=never").borrowTraces())
        .isEqualTo(BorrowTraces.NEVER);
    assertThat(start("leakDetectionThreshold=0").leakDetectionThreshold())
        .isEqualTo(DataSourceConfig.NO_LIMIT);
  }

  @Test
  void aHookMayBeNamedByItsClass() throws IOException {
    assertThat(start("evictionRule=" + KeepAll.class.getName()).evictionRule())
        .isInstanceOf(KeepAll.class);
  }

  public static final class KeepAll implements EvictionRule {
    @Override
    public Decision decide(SQLException error) {
      return Decision.KEEP;
    }
  }
}
