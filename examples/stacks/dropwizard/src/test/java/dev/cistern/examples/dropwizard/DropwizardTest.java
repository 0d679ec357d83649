package dev.cistern.examples.dropwizard;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.Deadline;
import dev.cistern.Pools;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.Postgres;
import io.dropwizard.core.Application;
import io.dropwizard.core.Configuration;
import io.dropwizard.core.setup.Environment;
import io.dropwizard.jdbi3.JdbiFactory;
import io.dropwizard.testing.DropwizardTestSupport;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLTimeoutException;
import org.jdbi.v3.core.Jdbi;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

public class DropwizardTest {
  public static class Settings extends Configuration {
    public CisternFactory database = new CisternFactory();
  }

  public static class Shop extends Application<Settings> {
    private Jdbi jdbi;

    @Override
    public void run(Settings settings, Environment environment) {
      jdbi = new JdbiFactory().build(environment, settings.database, "shop");
    }

    void place(int seconds) {
      jdbi.useTransaction(
          handle -> {
            handle.execute("insert into orders values (?)", seconds);
            handle.execute("select pg_sleep(?)", seconds);
          });
    }
  }

  @Test
  void commitsRollsBackAtADeadlineAndCloses(@TempDir Path folder) throws Exception {
    Database db = Postgres.shared().newDatabase();
    db.execute("create table orders (seconds int)");
    String yaml =
        """
        server: {type: simple, connector: {type: http, port: 0, bindHost: 127.0.0.1}}
        database: {url: '%s', user: '%s', password: '%s', maxSize: 2}
        """
            .formatted(db.url(), db.user(), db.password());
    Path file = Files.writeString(folder.resolve("shop.yml"), yaml);
    var service = new DropwizardTestSupport<>(Shop.class, file.toString());

    service.before();
    try {
      Shop shop = service.getApplication();
      shop.place(0);
      assertThatThrownBy(() -> Deadline.after(ofMillis(300)).run(() -> shop.place(60)))
          .hasCauseInstanceOf(SQLTimeoutException.class);
      assertThat(service.getEnvironment().healthChecks().runHealthCheck("shop").isHealthy())
          .isTrue();
      assertThat(Pools.all()).hasSize(1);
    } finally {
      service.after();
    }
    assertThat(db.column("select seconds from orders")).containsExactly("0");
    assertThat(Pools.all()).isEmpty();
  }
}
