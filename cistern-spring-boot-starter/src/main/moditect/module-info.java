/** Auto-configuration for Spring Boot 3.5 and 4. Spring reaches all of it by reflection. */
open module dev.cistern.spring {
  requires transitive dev.cistern.jdbc;
  requires dev.cistern.micrometer;
  requires java.desktop;
  requires org.slf4j;
  // Spring's modules are automatic, so this reads all that the application has, of either version.
  requires spring.boot.autoconfigure;
  requires static dev.cistern.http;
  requires static dev.cistern.opentelemetry;
  // The servlet API comes by itself, or inside Tomcat.
  requires static jakarta.servlet;
  requires static org.apache.tomcat.embed.core;

  exports dev.cistern.spring;
}
