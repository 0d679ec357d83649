package dev.cistern.benchmarks.service;

import dev.cistern.testbed.Database;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.springframework.boot.SpringApplication;
import org.springframework.context.ConfigurableApplicationContext;

/** The ways in which the service is configured. */
enum Contender {
  CISTERN,
  CISTERN_RELEASING,
  HIKARI,
  /** With the settings that save an expert round trips and hold time. */
  HIKARI_TUNED;

  ConfigurableApplicationContext start(Database database) {
    boolean hikari = this == HIKARI || this == HIKARI_TUNED;
    List<String> settings = new ArrayList<>();
    String url = database.url();
    if (this == CISTERN_RELEASING) {
      settings.add("--spring.datasource.cistern.early-release=true");
    }
    if (hikari) {
      settings.add(
          Stream.of("Actuator", "DataSource", "Http", "Jdbc", "Web", "Work")
              .map(part -> "dev.cistern.spring.Cistern" + part + "AutoConfiguration")
              .collect(Collectors.joining(",", "--spring.autoconfigure.exclude=", "")));
    }
    if (this == HIKARI_TUNED) {
      settings.add("--spring.jpa.open-in-view=false");
      settings.add("--spring.datasource.hikari.auto-commit=false");
      settings.add(
          "--spring.jpa.properties.hibernate.connection.provider_disables_autocommit=true");
      if (database.scheme().equals("mysql")) {
        url = database.url("useLocalSessionState=true", "cachePrepStmts=true");
      }
    }
    settings.add("--spring.datasource.url=" + url);
    settings.add("--spring.datasource.username=" + database.user());
    settings.add("--spring.datasource.password=" + database.password());
    ConfigurableApplicationContext service =
        SpringApplication.run(Application.class, settings.toArray(String[]::new));
    String pool = service.getBean(DataSource.class).getClass().getSimpleName();
    if (!pool.startsWith(hikari ? "Hikari" : "Cistern")) {
      service.close();
      throw new IllegalStateException(this + " started on " + pool);
    }
    return service;
  }
}
