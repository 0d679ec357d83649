package dev.cistern.jdbc;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.zaxxer.hikari.HikariConfig;
import dev.cistern.jdbc.EvictionRule.Decision;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.Postgres;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.io.StringReader;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;
import java.time.Duration;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import javax.naming.Reference;
import javax.naming.StringRefAddr;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.postgresql.ds.PGSimpleDataSource;

/** What an application that comes from HikariCP relies on, seen on a running pool. */
@Isolated("reads the log, and sets system properties")
class HikariSurfaceTest {
  private static Database database;

  private CisternDataSource source = new CisternDataSource();

  @BeforeAll
  static void createDatabase() {
    database = Postgres.shared().newDatabase();
    database.execute("create schema sales");
  }

  @AfterEach
  void close() {
    source.close();
  }

  private void configure(String... lines) throws IOException {
    Properties properties = new Properties();
    properties.put("jdbcUrl", " " + database.url() + " ");
    properties.put("username", database.user());
    properties.put("password", database.password());
    properties.put("maximumPoolSize", 1);
    properties.load(new StringReader(String.join("\n", lines)));
    source = new CisternDataSource(properties);
  }

  private String ask(String sql) throws SQLException {
    try (Connection connection = source.getConnection()) {
      return Database.text(connection, sql);
    }
  }

  private String backend() throws SQLException {
    return ask("select pg_backend_pid()");
  }

  private static String raise(String sqlState) {
    return "do $$ begin raise sqlstate '" + sqlState + "'; end $$";
  }

  @Test
  void theSessionIsSetUpAsThePropertiesSay() throws Exception {
    configure(
        "autoCommit=false ",
        "readOnly=true",
        "transactionIsolation=TRANSACTION_REPEATABLE_READ",
        "schema=sales",
        "connectionInitSql=set work_mem = '7MB'",
        "isolateInternalQueries=true",
        "connectionTimeout=10s",
        "dataSource.ApplicationName=shop");

    for (int borrow = 0; borrow < 2; borrow++) {
      assertThat(
              ask(
                  """
                  select concat_ws('|', current_setting('transaction_read_only'),
                    current_setting('transaction_isolation'), current_schema,
                    current_setting('work_mem'), current_setting('application_name'))
                  """))
          .isEqualTo("on|repeatable read|sales|7MB|shop");
    }
  }

  @Test
  void theTestQueryAndTheThreadFactoryAreUsed() throws Exception {
    database.execute("create sequence checks");
    configure("connectionTestQuery=select nextval('checks')");
    AtomicInteger threads = new AtomicInteger();
    source.setThreadFactory(task -> new Thread(task, "mine-" + threads.incrementAndGet()));

    await()
        .pollInterval(Duration.ofMillis(700))
        .until(() -> ask("select is_called from checks").equals("t"));

    assertThat(threads).hasPositiveValue();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          maxLifetime=1800 | maxLifetime is 1800 ms, under the least of 30000 ms, so 1800000 ms is used. | for 1800 seconds, write 1800000
          idleTimeout=60 | so 600000 ms is used. | for 60 seconds, write 60000
          keepaliveTime=30 | so it is turned off. | for 30 seconds, write 30000
          """)
  void aTimeThatHikariReplacesIsReplacedWithAWarningAboutItsUnit(
      String line, String outcome, String hint) throws Exception {
    configure(line, "minimumIdle=0");

    assertThat(logOfStart()).contains(outcome, hint);
  }

  @Test
  void aFileIsReadAsHikariReadsIt(@TempDir Path folder) throws Exception {
    Path file = folder.resolve("pool.properties");
    Files.writeString(
        file, "# Gr\u00f6\u00dfe\r\nmaximumPoolSize=3\r\npoolName=K\u00f6ln", ISO_8859_1);
    try (CisternDataSource named = new CisternDataSource(file.toString())) {
      assertThat(named.getPoolName()).isEqualTo(new HikariConfig(file.toString()).getPoolName());
    }
    assertThatThrownBy(() -> new CisternDataSource("absent.properties"))
        .hasMessageContaining("absent.properties");

    System.setProperty("hikaricp.configurationFile", file.toString());
    try (CisternDataSource unnamed = new CisternDataSource()) {
      assertThat(unnamed.getMaximumPoolSize()).isEqualTo(3);
    } finally {
      System.clearProperty("hikaricp.configurationFile");
    }
  }

  private String logOfStart() throws SQLException {
    PrintStream original = System.err;
    ByteArrayOutputStream log = new ByteArrayOutputStream();
    System.setErr(new PrintStream(log, true, UTF_8));
    try {
      backend();
    } finally {
      System.setErr(original);
    }
    return log.toString(UTF_8);
  }

  @Test
  void suspensionMustBeAllowed() throws Exception {
    configure();

    assertThatIllegalStateException()
        .isThrownBy(source::suspend)
        .withMessageContaining("allowPoolSuspension");
  }

  @Test
  void aFailoverBySuspendEvictAndResumeEndsOnNewConnections() throws Exception {
    configure("allowPoolSuspension=true");
    String before = backend();

    source.suspend();
    source.retireAll();
    source.setConnectionTimeout(250);
    assertThatThrownBy(this::backend).isInstanceOf(SQLTransientConnectionException.class);
    assertThat(source.stats().created()).isOne();
    source.setConnectionTimeout(30_000);
    source.resume();

    assertThat(backend()).isNotEqualTo(before);
  }

  @Test
  void evictsOneOfItsOwnConnectionsAndNoOther() throws Exception {
    configure();
    String before = backend();

    try (Connection foreign = database.connect();
        Connection own = source.getConnection()) {
      source.evictConnection(foreign);
      source.evictConnection(own);

      assertThat(foreign.isClosed()).isFalse();
      assertThat(own.isClosed()).isTrue();
    }
    assertThat(backend()).isNotEqualTo(before);
  }

  @Test
  void evictingAfterTheCloseSparesTheNextBorrower() throws Exception {
    configure();
    Connection stale = source.getConnection();
    stale.close();

    try (Connection next = source.getConnection()) {
      source.evictConnection(stale);

      assertThat(Database.text(next, "select 1")).isEqualTo("1");
    }
  }

  @ParameterizedTest
  @CsvSource({
    "22012, DEFAULT, true",
    "22012, EVICT, false",
    "08006, DEFAULT, false",
    "08006, KEEP, true"
  })
  void anEvictionRuleOverrulesThePool(String sqlState, Decision decision, boolean kept)
      throws Exception {
    configure();
    source.setEvictionRule(error -> decision);
    String before = backend();

    assertThatThrownBy(() -> ask(raise(sqlState))).isInstanceOf(SQLException.class);

    assertThat(backend().equals(before)).isEqualTo(kept);
  }

  @ParameterizedTest
  @CsvSource({"true, beginRequest endRequest beginRequest endRequest", "false, ''"})
  void requestBoundariesMarkEachBorrow(boolean on, String expected) throws Exception {
    configure("requestBoundaries=" + on);
    List<String> calls = new CopyOnWriteArrayList<>();
    source.setDataSource(recording(calls));

    backend();
    backend();

    await().untilAsserted(() -> assertThat(String.join(" ", calls)).isEqualTo(expected));
  }

  private static DataSource recording(List<String> boundaries) {
    return new PGSimpleDataSource() {
      @Override
      public Connection getConnection(String user, String password) throws SQLException {
        Connection real = database.connect();
        return (Connection)
            Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {Connection.class},
                (proxy, method, arguments) -> {
                  if (method.getName().endsWith("Request")) {
                    boundaries.add(method.getName());
                  }
                  try {
                    return method.invoke(real, arguments);
                  } catch (InvocationTargetException e) {
                    throw e.getCause();
                  }
                });
      }
    };
  }

  @Test
  void aContainerMakesOneFromAResourceDefinition() throws SQLException {
    Reference resource = new Reference("javax.sql.DataSource");
    resource.add(new StringRefAddr("auth", "Container"));
    resource.add(new StringRefAddr("singleton", "true"));
    resource.add(new StringRefAddr("dataSourceClassName", "org.h2.jdbcx.JdbcDataSource"));
    resource.add(new StringRefAddr("dataSource.url", "jdbc:h2:mem:resource"));
    CisternJndiFactory factory = new CisternJndiFactory();

    source = factory.getObjectInstance(resource, null, null, null);

    assertThat(ask("select database()")).isEqualTo("RESOURCE");
    assertThat(factory.getObjectInstance(new Reference("a.Queue"), null, null, null)).isNull();
  }
}
