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

/** Uses each library once, and prints what it got. Its argument is a JDBC URL. */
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
      db.setJdbcUrl(args[0]);
      db.setPassword(System.getenv("PGPASSWORD"));
      CisternHttpClient http = scope.own(CisternHttpClient.newHttpClient());
      BufferPool buffers = scope.own(BufferPool.builder().build());
      SimpleMeterRegistry registry = new SimpleMeterRegistry();
      scope.own(CisternMetrics.of(db)).bindTo(registry);

      Deadline.after(Duration.ofSeconds(30)).call(() -> db.inTransaction(Main::write));
      System.out.printf(
          "module=%s sql=%d http=%d %s buffer=%d metered=%.0f%n",
          Main.class.getModule().isNamed(),
          db.inTransaction(Main::read),
          http.send(HttpRequest.newBuilder(uri).build(), BodyHandlers.discarding()).statusCode(),
          http.version(),
          scope.own(buffers.borrow(1000)).get().capacity(),
          registry.get("cistern.pool.hold").functionTimer().count());
    }
  }

  private static int write(Connection connection) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute("drop table if exists answer");
      statement.execute("create table answer (n int)");
      return statement.executeUpdate("insert into answer values (6 * 7)");
    }
  }

  private static int read(Connection connection) throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet rows = statement.executeQuery("select n from answer")) {
      rows.next();
      return rows.getInt(1);
    }
  }
}
