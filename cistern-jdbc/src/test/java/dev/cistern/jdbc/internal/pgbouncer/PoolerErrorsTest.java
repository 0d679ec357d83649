package dev.cistern.jdbc.internal.pgbouncer;

import static org.assertj.core.api.Assertions.assertThat;

import java.sql.SQLException;
import org.junit.jupiter.api.Test;

class PoolerErrorsTest {
  /** The message is PgBouncer's answer to version 42.6 of the driver. */
  @Test
  void aParameterThatTheDriverSendsUnaskedIsForThePoolerToIgnore() {
    SQLException refused =
        new SQLException("FATAL: unsupported startup parameter: extra_float_digits", "08P01");

    assertThat(PoolerErrors.ofLogin(refused).getMessage())
        .contains("ignore_startup_parameters = extra_float_digits")
        .doesNotContain("Remove it");
  }
}
