package dev.cistern.spring.it;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import dev.cistern.testbed.Authority;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;

/** Another service: /hello answers, /moved redirects to it, and /silent never answers. */
record Partner(HttpServer server) implements AutoCloseable {
  private static final InetSocketAddress ANY_PORT =
      new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);

  Partner {
    server.createContext("/hello", Partner::greet);
    server.createContext("/silent", exchange -> {});
    server.createContext(
        "/moved",
        exchange -> {
          exchange.getResponseHeaders().add("Location", "/hello");
          exchange.sendResponseHeaders(302, -1);
          exchange.close();
        });
    server.start();
  }

  static Partner plain() throws IOException {
    return new Partner(HttpServer.create(ANY_PORT, 0));
  }

  static Partner signedBy(Authority authority) throws IOException {
    HttpsServer server = HttpsServer.create(ANY_PORT, 0);
    server.setHttpsConfigurator(
        new HttpsConfigurator(authority.issue("127.0.0.1").serverContext()));
    return new Partner(server);
  }

  private static void greet(HttpExchange exchange) throws IOException {
    try (exchange) {
      exchange.sendResponseHeaders(200, 5);
      exchange.getResponseBody().write("hello".getBytes(StandardCharsets.UTF_8));
    }
  }

  String url(String path) {
    String scheme = server instanceof HttpsServer ? "https" : "http";
    return scheme + "://127.0.0.1:" + server.getAddress().getPort() + path;
  }

  @Override
  public void close() {
    server.stop(0);
  }
}
