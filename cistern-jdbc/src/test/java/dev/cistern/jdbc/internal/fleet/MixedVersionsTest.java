package dev.cistern.jdbc.internal.fleet;

import static dev.cistern.jdbc.internal.fleet.TestFleet.await;
import static dev.cistern.jdbc.internal.fleet.TestFleet.size;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.Scope;
import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.testbed.Postgres;
import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/** A rolling deploy. {@code scripts/check-upgrade} builds the last release and runs this. */
@EnabledIfSystemProperty(named = "cistern.release", matches = ".+")
class MixedVersionsTest {
  @Test
  void bothVersionsShareOneBudgetAndGiveWayToEachOther() throws Exception {
    try (Scope scope = new Scope()) {
      TestFleet fleet = scope.own(new TestFleet(Postgres.shared()));
      ClassLoader release = scope.own(lastRelease());
      Class<?> type = release.loadClass(CisternDataSource.class.getName());
      assertThat(type).isNotSameAs(CisternDataSource.class);
      Properties settings = new Properties();
      settings.put("jdbcUrl", fleet.db.url());
      settings.put("driverClassName", "org.postgresql.Driver");
      settings.put("username", fleet.db.user());
      settings.put("password", fleet.db.password());
      settings.put("maximumPoolSize", "20");
      settings.put("fleetName", "orders");
      settings.put("fleetBudget", "14");

      Object old = type.getConstructor(Properties.class).newInstance(settings);
      scope.own((AutoCloseable) old);
      fleet.load((DataSource) old, 20);
      await().until(() -> fleet.permits() == 12);

      CisternDataSource current = scope.own(new CisternDataSource(settings));
      fleet.load(current, 20);
      await().until(() -> size(current) == 6 && fleet.permits() == 12);

      Object rolledBack = type.getConstructor(Properties.class).newInstance(settings);
      scope.own((AutoCloseable) rolledBack);
      fleet.load((DataSource) rolledBack, 20);
      await().until(() -> size(current) == 4 && fleet.permits() == 12);
      assertThat(fleet.failures).isEmpty();
    }
  }

  private static URLClassLoader lastRelease() throws Exception {
    List<URL> path = new ArrayList<>();
    for (String module : List.of("cistern-core", "cistern-jdbc")) {
      Path classes = Path.of(System.getProperty("cistern.release"), module, "target/classes");
      path.add(classes.toUri().toURL());
    }
    for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
      if (entry.matches(".*(postgresql|slf4j|HdrHistogram)[^/]*\\.jar")) {
        path.add(Path.of(entry).toUri().toURL());
      }
    }
    return new URLClassLoader(path.toArray(URL[]::new), ClassLoader.getPlatformClassLoader());
  }
}
