package dev.cistern.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.awaitility.Awaitility.await;

import com.zaxxer.hikari.HikariConfigMXBean;
import com.zaxxer.hikari.HikariPoolMXBean;
import dev.cistern.BorrowTraces;
import dev.cistern.testbed.Database;
import java.lang.management.ManagementFactory;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;
import javax.management.JMX;
import javax.management.MBeanAttributeInfo;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import javax.management.openmbean.CompositeData;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Drives the beans as a tool written for HikariCP would: by its names, through its interfaces. */
class JmxTest {
  private static final MBeanServer SERVER = ManagementFactory.getPlatformMBeanServer();

  private final CisternDataSource source = named("managed");

  private static CisternDataSource named(String name) {
    CisternDataSource source = new CisternDataSource();
    source.setJdbcUrl("jdbc:h2:mem:");
    source.setPoolName(name);
    source.setMaximumPoolSize(1);
    source.setRegisterMbeans(true);
    source.setAllowPoolSuspension(true);
    return source;
  }

  @AfterEach
  void close() {
    source.close();
  }

  private <T> T bean(String type, Class<T> hikaris) throws Exception {
    source.getConnection().close();
    return JMX.newMXBeanProxy(
        SERVER, new ObjectName("com.zaxxer.hikari:type=" + type + " (managed)"), hikaris);
  }

  private static Stream<String> names() {
    return SERVER.queryNames(null, null).stream()
        .map(ObjectName::toString)
        .filter(name -> name.contains("managed"));
  }

  @Test
  void countsSuspendsAndResumes() throws Exception {
    HikariPoolMXBean pool = bean("Pool", HikariPoolMXBean.class);
    FutureTask<Connection> borrower = new FutureTask<>(source::getConnection);

    pool.suspendPool();
    new Thread(borrower).start();

    await().until(() -> pool.getThreadsAwaitingConnection() == 1);
    assertThat(source.isRunning()).isFalse();
    assertThat(pool.getIdleConnections()).isOne();
    assertThat(pool.getActiveConnections()).isZero();

    pool.resumePool();

    try (Connection connection = borrower.get()) {
      assertThat(connection.isValid(5)).isTrue();
      assertThat(pool.getActiveConnections()).isOne();
      assertThat(pool.getTotalConnections()).isOne();
      assertThat(pool.getIdleConnections()).isZero();
    }
  }

  @Test
  void softEvictionLetsTheBorrowerFinish() throws Exception {
    HikariPoolMXBean pool = bean("Pool", HikariPoolMXBean.class);

    try (Connection connection = source.getConnection()) {
      pool.softEvictConnections();
      assertThat(Database.text(connection, "select 1")).isEqualTo("1");
      assertThat(source.stats().destroyed()).isZero();
    }

    await().until(() -> source.stats().destroyed() == 1 && pool.getIdleConnections() == 1);
  }

  @Test
  void settingsReachTheRunningPool() throws Exception {
    HikariConfigMXBean config = bean("PoolConfig", HikariConfigMXBean.class);

    config.setConnectionTimeout(1_001);
    config.setValidationTimeout(1_002);
    config.setIdleTimeout(60_003);
    config.setLeakDetectionThreshold(60_004);
    config.setMaxLifetime(600_005);
    config.setMaximumPoolSize(3);
    config.setMinimumIdle(2);

    await().until(() -> source.stats().idle() == 2);
    config.setCatalog("other");
    assertThat(config)
        .returns("managed", HikariConfigMXBean::getPoolName)
        .returns(1_001L, HikariConfigMXBean::getConnectionTimeout)
        .returns(1_002L, HikariConfigMXBean::getValidationTimeout)
        .returns(60_003L, HikariConfigMXBean::getIdleTimeout)
        .returns(60_004L, HikariConfigMXBean::getLeakDetectionThreshold)
        .returns(600_005L, HikariConfigMXBean::getMaxLifetime)
        .returns(3, HikariConfigMXBean::getMaximumPoolSize)
        .returns(2, HikariConfigMXBean::getMinimumIdle)
        .returns("other", HikariConfigMXBean::getCatalog);
    assertThatIllegalArgumentException().isThrownBy(() -> config.setMaximumPoolSize(0));
  }

  @Test
  void theLoginCanBeWrittenButNotRead() throws Exception {
    HikariConfigMXBean config = bean("PoolConfig", HikariConfigMXBean.class);

    config.setUsername("a");
    config.setPassword("b");
    assertThat(source.getUsername() + source.getPassword()).isEqualTo("ab");
    config.setCredentials(com.zaxxer.hikari.util.Credentials.of("c", "d"));
    assertThat(source.getUsername() + source.getPassword()).isEqualTo("cd");

    assertThat(
            SERVER
                .getMBeanInfo(new ObjectName("dev.cistern:type=PoolConfig,name=managed"))
                .getAttributes())
        .filteredOn(attribute -> !attribute.isReadable())
        .extracting(MBeanAttributeInfo::getName)
        .containsExactlyInAnyOrder("Username", "Password", "Credentials");
  }

  @Test
  @SuppressWarnings("try")
  void showsWhoHoldsAConnection() throws Exception {
    source.setBorrowTraces(BorrowTraces.ALWAYS);
    try (Connection held = source.getConnection()) {
      CompositeData[] holders =
          (CompositeData[])
              SERVER.getAttribute(new ObjectName("dev.cistern:type=Pool,name=managed"), "Holders");

      assertThat(holders).hasSize(1);
      assertThat(holders[0].get("threadName")).isEqualTo(Thread.currentThread().getName());
      assertThat((String[]) holders[0].get("stack"))
          .anyMatch(frame -> frame.contains("showsWhoHoldsAConnection"));
    }
  }

  @Test
  void aTwinNeitherFailsNorRemovesTheFirstPoolsBeans() throws SQLException {
    source.getConnection().close();
    try (CisternDataSource twin = named("managed")) {
      twin.getConnection().close();
    }
    assertThat(names()).hasSize(4);

    source.close();
    assertThat(names()).isEmpty();
  }

  @Test
  void registersNothingUnlessAsked() throws SQLException {
    source.setRegisterMbeans(false);
    source.getConnection().close();

    assertThat(names()).isEmpty();
  }

  @Test
  void anyNameStaysOneValueInHikarisNewerFormToo() throws SQLException {
    System.setProperty("hikaricp.jmx.register2.0", "true");
    try (CisternDataSource odd = named("managed:a,b=*")) {
      odd.getConnection().close();

      assertThat(names())
          .hasSize(4)
          .contains("com.zaxxer.hikari:type=Pool,name=\"managed:a,b=\\*\"");
    } finally {
      System.clearProperty("hikaricp.jmx.register2.0");
    }
  }
}
