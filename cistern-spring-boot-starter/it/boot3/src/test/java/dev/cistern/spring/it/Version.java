package dev.cistern.spring.it;

import java.util.function.Consumer;
import org.springframework.boot.actuate.health.Health;
import org.springframework.boot.actuate.health.HealthEndpoint;
import org.springframework.boot.autoconfigure.jdbc.JdbcConnectionDetails;
import org.springframework.boot.autoconfigure.web.client.RestClientSsl;
import org.springframework.web.client.RestClient;

/** What the shared tests need from classes and properties that are named for Spring Boot 3. */
final class Version {
  static final String DATA_SOURCE =
      "org.springframework.boot.autoconfigure.jdbc.DataSourceAutoConfiguration";
  static final String HTTP_CLIENT = "spring.http.client";

  private Version() {}

  static String health(App app, String... path) {
    var health = (Health) app.bean(HealthEndpoint.class).healthForPath(path);
    return health.getStatus() + " " + health.getDetails();
  }

  static Consumer<RestClient.Builder> sslBundle(App app, String name) {
    return app.bean(RestClientSsl.class).fromBundle(name);
  }

  static class Details extends Container implements JdbcConnectionDetails {}
}
