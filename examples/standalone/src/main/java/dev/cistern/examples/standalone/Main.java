package dev.cistern.examples.standalone;

import com.sun.net.httpserver.HttpServer;
import dev.cistern.Deadline;
import dev.cistern.Scope;
import dev.cistern.buffer.BufferPool;
import dev.cistern.http.CisternHttpClient;
import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.micrometer.CisternMetrics;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;

/** Uses each library once, and prints what it got. */
public final class Main {
  private Main() {}

  public static void main(String[] args) throws Exception {
    try (Scope scope = new Scope()) {
      HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
      server.createContext("/", exchange -> exchange.sendResponseHeaders(204, -1));
      server.start();
      scope.defer(() -> server.stop(0));
      URI uri = URI.create("http://127.0.0.1:" + server.getAddress().getPort());

      CisternDataSource db = scope.own(new CisternDataSource());
      db.setJdbcUrl("jdbc:h2:mem:");
      CisternHttpClient http = scope.own(CisternHttpClient.newHttpClient());
      BufferPool buffers = scope.own(BufferPool.builder().build());
      SimpleMeterRegistry registry = new SimpleMeterRegistry();
      scope.own(CisternMetrics.of(db)).bindTo(registry);

      System.out.printf(
          "module=%s sql=%d http=%d %s buffer=%d metered=%.0f%n",
          Main.class.getModule().isNamed(),
          Deadline.after(Duration.ofSeconds(30)).call(() -> db.inTransaction(Main::multiply)),
          http.send(HttpRequest.newBuilder(uri).build(), BodyHandlers.discarding()).statusCode(),
          http.version(),
          scope.own(buffers.borrow(1000)).get().capacity(),
          registry.get("cistern.pool.hold").functionTimer().count());
    }
  }

  private static int multiply(Connection connection) throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet rows = statement.executeQuery("select 6 * 7")) {
      rows.next();
      return rows.getInt(1);
    }
  }
}
