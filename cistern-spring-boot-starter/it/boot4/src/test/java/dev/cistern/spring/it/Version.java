package dev.cistern.spring.it;

import java.util.function.Consumer;
import org.springframework.boot.health.actuate.endpoint.HealthEndpoint;
import org.springframework.boot.health.actuate.endpoint.IndicatedHealthDescriptor;
import org.springframework.boot.jdbc.autoconfigure.JdbcConnectionDetails;
import org.springframework.boot.restclient.autoconfigure.RestClientSsl;
import org.springframework.web.client.RestClient;

/** What the shared tests need from classes and properties that are named for Spring Boot 4. */
final class Version {
  static final String DATA_SOURCE =
      "org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration";
  static final String HTTP_CLIENT = "spring.http.clients";

  private Version() {}

  static String health(App app, String... path) {
    var health = (IndicatedHealthDescriptor) app.bean(HealthEndpoint.class).healthForPath(path);
    return health.getStatus() + " " + health.getDetails();
  }

  static Consumer<RestClient.Builder> sslBundle(App app, String name) {
    return app.bean(RestClientSsl.class).fromBundle(name);
  }

  static class Details extends Container implements JdbcConnectionDetails {}
}
