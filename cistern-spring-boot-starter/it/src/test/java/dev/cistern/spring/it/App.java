package dev.cistern.spring.it;

import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.testbed.Database;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.awaitility.Awaitility;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.env.StandardEnvironment;

/** A running application with all of Spring Boot's auto-configuration. */
record App(ConfigurableApplicationContext context) implements AutoCloseable {
  static final String WITHOUT_HIKARI = "also-without-hikari";

  static {
    Awaitility.setDefaultTimeout(Duration.ofMinutes(1));
  }

  @EnableAutoConfiguration
  static class AutoConfigured {}

  record Answer(int status, String body) {}

  static Builder with(String... properties) {
    return new Builder().and(properties);
  }

  <T> T bean(Class<T> type) {
    return context.getBean(type);
  }

  CisternDataSource pool() {
    return bean(CisternDataSource.class);
  }

  Answer get(String path) {
    return send("GET", path);
  }

  Answer send(String method, String path) {
    return send(method, path, "");
  }

  Answer send(String method, String path, String json) {
    String port = context.getEnvironment().getRequiredProperty("local.server.port");
    try {
      HttpURLConnection call =
          (HttpURLConnection)
              URI.create("http://127.0.0.1:" + port + path).toURL().openConnection(Proxy.NO_PROXY);
      call.setRequestMethod(method);
      call.setRequestProperty("Accept", "*/*");
      call.setReadTimeout(20_000);
      if (!json.isEmpty()) {
        call.setRequestProperty("Content-Type", "application/json");
        call.setDoOutput(true);
        call.getOutputStream().write(json.getBytes(StandardCharsets.UTF_8));
      }
      int status = call.getResponseCode();
      try (var body = status < 400 ? call.getInputStream() : call.getErrorStream()) {
        return new Answer(
            status, body == null ? "" : new String(body.readAllBytes(), StandardCharsets.UTF_8));
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void close() {
    context.close();
  }

  static final class Builder {
    private final List<String> arguments = new ArrayList<>();
    private final SpringApplicationBuilder spring =
        new SpringApplicationBuilder(AutoConfigured.class)
            .web(WebApplicationType.NONE)
            .registerShutdownHook(false)
            .properties(
                "spring.main.banner-mode=off",
                "spring.flyway.enabled=false",
                "spring.liquibase.enabled=false",
                "server.address=127.0.0.1",
                "server.port=0",
                "management.endpoints.web.exposure.include=health,metrics,cistern",
                "management.endpoint.health.show-details=always");

    Builder and(String... properties) {
      for (String property : properties) {
        arguments.add("--" + property);
      }
      return this;
    }

    Builder on(Database database) {
      return and(
          "spring.datasource.url=" + database.url(),
          "spring.datasource.username=" + database.user(),
          "spring.datasource.password=" + database.password());
    }

    Builder beans(Class<?>... sources) {
      spring.sources(sources);
      return this;
    }

    Builder variables(Map<String, Object> variables) {
      spring.environment(
          new StandardEnvironment() {
            @Override
            public Map<String, Object> getSystemEnvironment() {
              return variables;
            }
          });
      return this;
    }

    App serve() {
      spring.web(WebApplicationType.SERVLET);
      return start();
    }

    App start() {
      return new App(spring.run(arguments.toArray(String[]::new)));
    }
  }
}
