package dev.cistern.spring.it;

import dev.cistern.Deadline;
import java.io.IOException;
import java.io.Writer;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.CompletableFuture;
import org.springframework.context.annotation.Import;
import org.springframework.core.io.ByteArrayResource;
import org.springframework.core.io.Resource;
import org.springframework.http.ResponseEntity;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.transaction.support.TransactionTemplate;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.client.RestClient;
import org.springframework.web.servlet.mvc.method.annotation.SseEmitter;
import org.springframework.web.servlet.mvc.method.annotation.StreamingResponseBody;

/** Handlers that read, write, call out and stream. */
@RestController
@EnableAsync
@Import(Shop.Jobs.class)
class Shop {
  private final JdbcTemplate jdbc;
  private final TransactionTemplate transaction;
  private final RestClient partner;
  private final Jobs jobs;

  Shop(JdbcTemplate jdbc, TransactionTemplate transaction, RestClient.Builder http, Jobs jobs) {
    this.jdbc = jdbc;
    this.transaction = transaction;
    this.partner = http.build();
    this.jobs = jobs;
  }

  static class Jobs {
    @Async
    CompletableFuture<String> limit() {
      return CompletableFuture.completedFuture(Shop.limit());
    }
  }

  @RequestMapping({"/limit", "/reports/yearly"})
  static String limit() {
    return Deadline.current().isPresent() ? "limited" : "unlimited";
  }

  @RequestMapping("/async")
  String async() {
    return jobs.limit().join();
  }

  @RequestMapping("/download")
  ResponseEntity<StreamingResponseBody> download() {
    String before = limit();
    return ResponseEntity.ok(
        out -> out.write((before + " " + limit()).getBytes(StandardCharsets.UTF_8)));
  }

  @RequestMapping("/events")
  SseEmitter events() throws IOException {
    SseEmitter events = new SseEmitter();
    events.send(limit());
    events.complete();
    return events;
  }

  @RequestMapping("/file")
  Resource file() {
    return new ByteArrayResource(limit().getBytes(StandardCharsets.UTF_8));
  }

  @RequestMapping("/export")
  void export(Writer out) throws IOException {
    out.write(limit());
  }

  @RequestMapping("/read")
  String read() {
    return transaction.execute(status -> jdbc.queryForObject("select 'read'", String.class));
  }

  @RequestMapping("/broken")
  void broken() {
    jdbc.execute("select * from missing");
  }

  @RequestMapping("/slow")
  void slow() {
    jdbc.execute("select pg_sleep(60), 'hunter2'");
  }

  @RequestMapping("/read-then-slow")
  void readThenSlow() {
    read();
    slow();
  }

  @RequestMapping("/uncommitted")
  void uncommitted() {
    transaction.executeWithoutResult(
        status -> {
          insert("uncommitted");
          slow();
        });
  }

  @RequestMapping("/committed")
  void committed() {
    transaction.executeWithoutResult(status -> insert("committed"));
    slow();
  }

  @RequestMapping("/auto-committed")
  void autoCommitted() {
    insert("auto-committed");
    slow();
  }

  @RequestMapping("/handed-over")
  void handedOver() {
    CompletableFuture.runAsync(
            Deadline.current().orElseThrow().wrapRunnable(() -> insert("handed-over")))
        .join();
    slow();
  }

  @RequestMapping("/fetch")
  String fetch(String url) {
    return partner.get().uri(url).retrieve().body(String.class);
  }

  @RequestMapping("/charge")
  void charge(String url) {
    partner.post().uri(url).body("10").retrieve().toBodilessEntity();
  }

  private void insert(String note) {
    jdbc.update("insert into orders values (?)", note);
  }
}
