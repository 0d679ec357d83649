package dev.cistern.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.jdbc.internal.driver.DriverConnector;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.Postgres;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Hashtable;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.atomic.AtomicInteger;
import javax.naming.Context;
import javax.naming.spi.InitialContextFactory;
import javax.sql.DataSource;
import org.h2.jdbcx.JdbcDataSource;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ConnectorTest {
  private static final Map<String, String> DEFAULTS = Map.of("ApplicationName", "default");
  private static Database database;

  private final DataSourceSettings bean = new DataSourceSettings(new Properties()) {};

  @BeforeAll
  static void createDatabase() {
    database = Postgres.shared().newDatabase();
  }

  private DriverConnector connector() throws SQLException {
    return new DriverConnector(bean.seal(changed -> {}).source());
  }

  private DriverConnector connectorVia(String route) throws SQLException {
    if (route.equals("jdbcUrl")) {
      bean.setJdbcUrl(database.url());
    } else {
      bean.setDataSourceClassName("org.postgresql.ds.PGSimpleDataSource");
      bean.addDataSourceProperty("portNumbers", " " + database.port());
      bean.addDataSourceProperty("serverNames", "127.0.0.1");
      bean.addDataSourceProperty("databaseName", database.name());
    }
    bean.setUsername(database.user());
    bean.setPassword(database.password());
    return connector();
  }

  private static String ask(DriverConnector connector, String sql) throws SQLException {
    try (Connection connection = connector.connect(DEFAULTS)) {
      return Database.text(connection, sql);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"jdbcUrl", "dataSourceClassName"})
  void aDefaultReachesTheDriver(String route) throws SQLException {
    assertThat(ask(connectorVia(route), "show application_name")).isEqualTo("default");
  }

  @ParameterizedTest
  @ValueSource(strings = {"jdbcUrl", "dataSourceClassName"})
  void theUsersPropertyBeatsADefaultEvenIfItIsNotText(String route) throws SQLException {
    bean.addDataSourceProperty("ApplicationName", 42);

    assertThat(ask(connectorVia(route), "show application_name")).isEqualTo("42");
  }

  @ParameterizedTest
  @ValueSource(strings = {"jdbcUrl", "dataSourceClassName"})
  void eachConnectAsksTheProviderAnew(String route) throws SQLException {
    AtomicInteger asked = new AtomicInteger();
    bean.setCredentialsProvider(
        () ->
            Credentials.of(database.user(), database.password())
                .withProperty("ApplicationName", "login " + asked.incrementAndGet()));
    DriverConnector connector = connectorVia(route);

    assertThat(ask(connector, "show application_name")).isEqualTo("login 1");
    assertThat(ask(connector, "show application_name")).isEqualTo("login 2");
  }

  @Test
  void aPasswordChangedAfterTheStartIsUsed() throws SQLException {
    DriverConnector connector = connectorVia("jdbcUrl");

    bean.setPassword("not the password");

    assertThatThrownBy(() -> connector.connect(DEFAULTS))
        .hasFieldOrPropertyWithValue("SQLState", "28P01");
  }

  @Test
  void aDefaultNeverCollidesWithTheUrl() throws SQLException {
    bean.setJdbcUrl("jdbc:h2:mem:;lock_timeout=123");

    try (Connection connection = connector().connect(Map.of("LOCK_TIMEOUT", "5"))) {
      assertThat(Database.text(connection, "call lock_timeout()")).isEqualTo("123");
    }
  }

  @Test
  void anUnknownPropertyOfADataSourceClassSuggestsTheNearest() {
    bean.addDataSourceProperty("sslmod", "require");

    assertThatThrownBy(() -> connectorVia("dataSourceClassName"))
        .isInstanceOf(SQLException.class)
        .hasMessageContaining("Did you mean dataSource.ssl");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "jdbc:postgres://127.0.0.1/app?password=hunter2",
        "jdbc:mariadb://me:hunter2@127.0.0.1/app",
        "jdbc:h2:relative;PASSWORD=hunter2"
      })
  void aUrlThatTheDriverCannotParseIsReportedWithoutItsPassword(String url) {
    bean.setJdbcUrl(url);

    assertThatThrownBy(() -> connector().connect(Map.of()))
        .isInstanceOf(SQLException.class)
        .hasMessageContaining("****")
        .satisfies(
            thrown ->
                assertThat(org.assertj.core.util.Throwables.getStackTrace(thrown))
                    .doesNotContain("hunter2"));
  }

  @Test
  void anInstanceBeatsTheUrl() throws SQLException {
    bean.setJdbcUrl(database.url());
    bean.setDataSource(h2("instance"));

    assertThat(ask(connector(), "call database()")).isEqualTo("INSTANCE");
  }

  @Test
  void looksUpAJndiName() throws SQLException {
    bean.setDataSourceJNDI("named");
    System.setProperty(Context.INITIAL_CONTEXT_FACTORY, Directory.class.getName());
    try {
      assertThat(ask(connector(), "call database()")).isEqualTo("NAMED");
    } finally {
      System.clearProperty(Context.INITIAL_CONTEXT_FACTORY);
    }
  }

  private static DataSource h2(String name) {
    JdbcDataSource source = new JdbcDataSource();
    source.setURL("jdbc:h2:mem:" + name);
    return source;
  }

  /** Binds every name to an H2 database of that name. */
  public static final class Directory implements InitialContextFactory {
    @Override
    public Context getInitialContext(Hashtable<?, ?> environment) {
      return (Context)
          Proxy.newProxyInstance(
              getClass().getClassLoader(),
              new Class<?>[] {Context.class},
              (proxy, method, args) -> args == null ? null : h2((String) args[0]));
    }
  }
}
