package dev.cistern.examples.frameworks;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.junit.FailOnLeak;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.Postgres;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;

/** Gives each test a database with an empty table of items, and a pool that has not started. */
@FailOnLeak
abstract class OnPostgres {
  final Database database = Postgres.shared().newDatabase();
  @AutoClose final CisternDataSource pool = new CisternDataSource();

  @BeforeEach
  void configure() {
    database.execute("create table item (id bigserial primary key, name text unique)");
    pool.setJdbcUrl(database.url());
    pool.setUsername(database.user());
    pool.setPassword(database.password());
    pool.setMaximumPoolSize(3);
  }

  /** Asserts what was committed, and that the work cost no session reset and no connection. */
  void assertEverydayWorkLeft(String... names) {
    assertThat(database.column("select name from item")).containsExactlyInAnyOrder(names);
    assertThat(pool.stats().borrows()).as("borrows").isPositive();
    assertThat(pool.stats().resets()).as("session resets").isZero();
    assertThat(pool.stats().destroyed()).as("connections destroyed").isZero();
  }
}
