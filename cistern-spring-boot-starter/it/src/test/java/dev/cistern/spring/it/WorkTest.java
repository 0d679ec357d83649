package dev.cistern.spring.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.cistern.Deadline;
import dev.cistern.Operation;
import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.spring.WithDeadline;
import dev.cistern.testbed.Postgres;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.SpanContext;
import io.opentelemetry.api.trace.TraceFlags;
import io.opentelemetry.api.trace.TraceState;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.util.concurrent.CompletableFuture;
import org.aopalliance.intercept.MethodInterceptor;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.aop.support.AopUtils;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionTemplate;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;

/** Operations and deadlines of routes, jobs, listeners and transactions. */
class WorkTest {
  private static App app;

  static String context() {
    return Operation.current().map(Operation::name).orElse("unnamed") + " " + Shop.limit();
  }

  @RestController
  @EnableAsync
  @EnableScheduling
  static class Service {
    private final JdbcTemplate jdbc;

    Service(JdbcTemplate jdbc) {
      this.jdbc = jdbc;
    }

    @RequestMapping("/orders/{id}")
    @WithDeadline("5s")
    String order() {
      return context();
    }

    @RequestMapping("/later")
    CompletableFuture<String> later() {
      return CompletableFuture.completedFuture(context());
    }

    @Async
    @WithDeadline("${limit}")
    CompletableFuture<Void> slow() {
      jdbc.execute("select pg_sleep(60)");
      return CompletableFuture.completedFuture(null);
    }

    @Transactional(timeout = 1)
    String timed() {
      return ((CisternDataSource) jdbc.getDataSource()).holders().get(0).operation().orElseThrow()
          + " then "
          + context();
    }

    @Transactional
    @WithDeadline("200ms")
    void limited() {}
  }

  /** A proxy would hide this field. */
  static class Exposed {
    volatile String seen;

    @Scheduled(fixedDelay = 50)
    void run() {
      seen = context();
    }
  }

  @BeforeAll
  static void start() {
    app =
        App.with(
                "limit=300ms",
                "spring.datasource.hikari.maximum-pool-size=1",
                "spring.transaction.default-timeout=3s",
                "server.tomcat.threads.max=2",
                "server.tomcat.threads.min-spare=1")
            .on(Postgres.shared().newDatabase())
            .beans(Service.class, Exposed.class, Nightly.class, Repositories.class)
            .serve();
    app.bean(JdbcTemplate.class).execute("select 1");
  }

  @AfterAll
  static void stop() {
    app.close();
  }

  @Test
  void aRequestIsNamedForItsRoute() {
    assertThat(app.get("/later").body()).isEqualTo("GET /later unlimited");
    assertThat(app.get("/orders/7").body()).isEqualTo("GET /orders/{id} limited");
    assertThat(app.send("PUT", "/orders/8").body()).isEqualTo("PUT /orders/{id} limited");
  }

  @Test
  void jobsAndListenersAreNamedForTheirMethod() {
    Nightly nightly = app.bean(Nightly.class);
    await().until(() -> "Nightly.export unlimited".equals(nightly.exported()));
    assertThat(nightly.onMessage()).isEqualTo("Nightly.onMessage unlimited");
    assertThat(context()).isEqualTo("unnamed unlimited");
  }

  @Test
  void aBeanThatCouldTellGetsNoProxy() {
    assertThat(AopUtils.isAopProxy(app.bean(Exposed.class))).isFalse();
    await().until(() -> app.bean(Exposed.class).seen != null);
  }

  @Test
  void anAsynchronousMethodEndsAtItsDeadline() {
    assertThatThrownBy(app.bean(Service.class).slow()::join)
        .satisfies(e -> assertThat(e.getCause()).hasCauseInstanceOf(SQLTimeoutException.class));
  }

  @Test
  void aTransactionsTimeoutBoundsItsWaitAndNothingElse() throws SQLException {
    Service service = app.bean(Service.class);
    assertThat(service.timed()).isEqualTo("WorkTest.Service.timed then unnamed unlimited");

    try (Connection only = app.pool().getConnection()) {
      assertThat(secondsToFail(service::timed)).isBetween(0.0, 2.5);
      assertThat(secondsToFail(service::limited)).isBetween(0.0, 2.5);
      assertThat(secondsToFail(() -> app.bean(TransactionTemplate.class).execute(status -> 1)))
          .isBetween(2.5, 10.0);
    }
    assertThat(Deadline.current()).isEmpty();
  }

  private static double secondsToFail(Runnable work) {
    long start = System.nanoTime();
    assertThatThrownBy(work::run).hasCauseInstanceOf(SQLTimeoutException.class);
    return (System.nanoTime() - start) / 1e9;
  }

  interface Repository {
    @WithDeadline("1s")
    String find();
  }

  /** Makes the bean as Spring Data and Feign do. */
  static class Repositories {
    @Bean
    Repository repository() {
      return ProxyFactory.getProxy(Repository.class, (MethodInterceptor) call -> context());
    }
  }

  @Test
  void theAnnotationWorksOnAnInterfaceThatAProxyImplements() {
    assertThat(app.bean(Repository.class).find()).isEqualTo("WorkTest.Repository.find limited");
  }

  @Test
  void withOpenTelemetryOnTheClassPathAHolderHasItsTrace() throws SQLException {
    String trace = "0af7651916cd43dd8448eb211c80319c";
    SpanContext span =
        SpanContext.create(
            trace, "b7ad6b7169203331", TraceFlags.getSampled(), TraceState.getDefault());
    try (var current = Span.wrap(span).makeCurrent();
        Connection held = app.pool().getConnection()) {
      assertThat(app.get("/actuator/cistern").body()).contains("\"traceId\":\"" + trace);
    }
  }

  static class Misspelt {
    @WithDeadline("soon")
    void run() {}
  }

  static class Hidden {
    @WithDeadline("1s")
    final void run() {}
  }

  @Test
  void anAnnotationThatCannotWorkStopsTheStart() {
    assertThatThrownBy(App.with().beans(Misspelt.class)::start)
        .hasMessageContaining("WorkTest.Misspelt.run is \"soon\". Set it to a time such as 2s");
    assertThatThrownBy(App.with().beans(Hidden.class)::start)
        .hasMessageContaining("WorkTest.Hidden.run would have no effect");
  }
}
