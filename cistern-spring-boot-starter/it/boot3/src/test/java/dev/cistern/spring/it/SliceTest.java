package dev.cistern.spring.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.jdbc.CisternDataSource;
import javax.sql.DataSource;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.autoconfigure.jdbc.AutoConfigureTestDatabase;
import org.springframework.boot.test.autoconfigure.jdbc.JdbcTest;
import org.springframework.context.annotation.Configuration;
import org.springframework.test.annotation.DirtiesContext;

@JdbcTest(properties = {"spring.flyway.enabled=false", "spring.liquibase.enabled=false"})
@AutoConfigureTestDatabase(replace = AutoConfigureTestDatabase.Replace.NONE)
@DirtiesContext
@Tag(App.WITHOUT_HIKARI)
class SliceTest {
  @Configuration
  static class Empty {}

  @Test
  void aTestSliceGetsThePoolThatProductionHas(@Autowired DataSource source) {
    assertThat(source).isInstanceOf(CisternDataSource.class);
  }
}
