package dev.cistern.jdbc;

import static dev.cistern.jdbc.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.zaxxer.hikari.SQLExceptionOverride;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Properties;
import org.junit.jupiter.api.Test;

/** Settings mean what they mean to HikariCP. */
class DropInSettingsTest {
  @Test
  void aTestQueryThatTheServerRefusesFailsTheStart() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      rig.db.setConnectionTestQuery("SELECT 1 FROM dual");
      assertThatThrownBy(() -> rig.text("SELECT 1"))
          .hasMessageContainingAll("connectionTestQuery", "does not exist")
          .hasFieldOrPropertyWithValue("SQLState", "42P01");
    }
  }

  /** Evicts after a division by zero. */
  public static final class Strict implements SQLExceptionOverride {
    @java.lang.Override
    public Override adjudicate(SQLException error) {
      return "22012".equals(error.getSQLState()) ? Override.MUST_EVICT : Override.CONTINUE_EVICT;
    }
  }

  @Test
  void anExceptionOverrideWrittenForHikariDecides() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      rig.db.setExceptionOverrideClassName(Strict.class.getName());
      assertThat(rig.db.getExceptionOverrideClassName()).isEqualTo(Strict.class.getName());

      assertThat(Rig.text("SELECT nothing", rig.db)).isEqualTo("refused with 42703");
      assertThat(rig.settle().replaced()).isZero();
      assertThat(Rig.text("SELECT 1 / 0", rig.db)).isEqualTo("refused with 22012");
      eventually(() -> rig.replaced() == 1);
    }
  }

  @Test
  void tomcatsValidationQueryIsNamedByItsCounterpart() {
    Properties properties = new Properties();
    properties.put("validationQuery", "SELECT 1");
    assertThatThrownBy(() -> new CisternDataSource(properties))
        .hasMessageContaining("connectionTestQuery");
  }

  @Test
  void aNewNetworkTimeoutReachesTheNextBorrower() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1).fill()) {
      rig.db.setNetworkTimeout(7000);
      try (Connection connection = rig.db.getConnection()) {
        assertThat(connection.getNetworkTimeout()).isEqualTo(7000);
      }
    }
  }

  @Test
  void onlyNewCredentialsEndThePauseAfterARefusedLogin() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      rig.db.setInitializationFailTimeout(-1);
      rig.db.setConnectionTimeout(250);
      rig.db.setPassword("wrong");
      for (int i = 0; i < 10; i++) {
        assertThatThrownBy(rig.db::getConnection).isInstanceOf(SQLException.class);
        rig.db.setMaxWaiters(100 + i);
      }
      assertThat(rig.relay.accepted()).isLessThanOrEqualTo(3);

      rig.db.setConnectionTimeout(10_000);
      rig.db.setPassword(rig.database.password());
      assertThat(rig.text("SELECT 1")).isEqualTo("1");
    }
  }

  @Test
  void thePoolsReadOnlyOverrulesTheUrls() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1, "readOnly=true");
        Connection connection = rig.db.getConnection()) {
      assertThat(connection.isReadOnly()).isFalse();
    }
  }
}
