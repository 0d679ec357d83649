package dev.cistern.http;

import static dev.cistern.testbed.http.ScriptedServer.response;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.Deadline;
import dev.cistern.testbed.Authority;
import dev.cistern.testbed.http.Nginx;
import dev.cistern.testbed.http.Received;
import dev.cistern.testbed.http.ScriptedServer;
import dev.cistern.testbed.http.Tinyproxy;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.hc.client5.http.classic.methods.HttpGet;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** HTTP/2 against a real server: negotiation, sharing, and each promise for each stream. */
class Http2NginxTest extends HttpTest {
  private static final String MEGABYTE = "x".repeat(1 << 20);

  private final ScriptedServer upstream =
      server(
          peer -> {
            Received request = peer.read();
            switch (request.target()) {
              case "/silent" -> peer.awaitClose();
              case "/large" -> peer.write(response(200, MEGABYTE));
              case "/short" -> peer.write(UNFINISHED + "x");
              case "/header" -> peer.write(response(200, request.header("x-a")));
              default -> peer.write(response(200, request.target() + request.body()));
            }
          });

  private Nginx nginx(String... directives) {
    return own(Nginx.inFrontOf(upstream, directives));
  }

  private static HttpClient.Version version(HttpClient client, HttpRequest request)
      throws Exception {
    return client.send(request, BodyHandlers.discarding()).version();
  }

  @Test
  void itIsNegotiatedUnlessEitherSidePrefersHttp1() throws Exception {
    Nginx nginx = Nginx.shared();
    CisternHttpClient client = client();
    HttpRequest.Builder both = HttpRequest.newBuilder(nginx.http2("/hello"));

    assertThat(client.version()).isEqualTo(HttpClient.Version.HTTP_2);
    assertThat(version(client, both.build())).isEqualTo(HttpClient.Version.HTTP_2);
    assertThat(
            client
                .apache()
                .<String>execute(
                    new HttpGet(nginx.http2("/hello")), reply -> reply.getVersion().toString()))
        .isEqualTo("HTTP/2.0");
    assertThat(
            List.of(
                version(client, get(nginx.https("/hello"))),
                version(client, get(nginx.http("/hello"))),
                version(client, both.copy().version(HttpClient.Version.HTTP_1_1).build()),
                version(client, both.copy().header("Authorization", "NTLM abc").build()),
                version(client(builder().version(HttpClient.Version.HTTP_1_1)), both.build())))
        .containsOnly(HttpClient.Version.HTTP_1_1);
  }

  @Test
  void itIsNegotiatedThroughATunnel() throws Exception {
    List<Phase> phases = new CopyOnWriteArrayList<>();
    CisternHttpClient client =
        client(
            builder()
                .proxy(through(own(Tinyproxy.start()).address()))
                .phaseListener((uri, phase, took) -> phases.add(phase)));

    assertThat(version(client, get(Nginx.shared().http2("/hello"))))
        .isEqualTo(HttpClient.Version.HTTP_2);
    assertThat(phases).contains(Phase.TUNNEL);
  }

  @Test
  void aColdBurstSharesOneConnection() {
    CisternHttpClient client = client();

    assertThat(burst(client, 90, i -> Nginx.shared().http2("/connection")))
        .hasSize(90)
        .containsOnly(burst(client, 1, i -> Nginx.shared().http2("/connection")).get(0));
    assertThat(client.stats().borrows()).isGreaterThanOrEqualTo(91);
  }

  @Test
  void aColdBurstFallsBackToHttp1() {
    CisternHttpClient client = client(builder().maxPerHost(3));

    assertThat(burst(client, 300, i -> Nginx.shared().https("/connection")).stream().distinct())
        .hasSizeBetween(1, 3);
  }

  @Test
  void eachOfACrowdGetsItsOwnAnswerWithinTheCaps() {
    Nginx nginx = nginx("http2_max_concurrent_streams 5;");
    CisternHttpClient client = client(builder().maxPerHost(2));

    assertThat(burst(client, 1000, i -> nginx.http2("/echo/" + i)))
        .isEqualTo(IntStream.range(0, 1000).mapToObj(i -> "/echo/" + i).toList());
    assertThat(burst(client, 200, i -> nginx.http2("/connection")).stream().distinct())
        .hasSizeBetween(1, 2);
  }

  @Test
  void aWaitForAStreamIsCountedAndNamesTheHolders() throws Exception {
    Nginx nginx = nginx("http2_max_concurrent_streams 2;");
    CisternHttpClient client = client(builder().maxPerHost(1).maxWait(ofSeconds(2)));
    InputStream first = open(client, get(nginx.http2("/up/large")));
    open(client, get(nginx.http2("/up/large")));

    var served = client.sendAsync(get(nginx.http2("/up/large")), BodyHandlers.ofInputStream());
    var refused = client.sendAsync(get(nginx.http2("/hello")), BodyHandlers.ofString());
    assertThat(client.stats().waiting()).isEqualTo(2);
    assertThat(client.holders())
        .hasSize(2)
        .allMatch(holder -> holder.activity().contains("response not closed"));
    first.close();

    own(served.get().body());
    assertThatThrownBy(refused::get)
        .hasMessageContainingAll("maxWait of 2.0 s", "All the streams", "HttpTest.open(");
  }

  @ParameterizedTest
  @EnumSource
  void aDeadlineResetsItsStreamAndLeavesTheOthersAlone(View view) throws Exception {
    Nginx nginx = nginx();
    CisternHttpClient client = client();
    String connection = text(client, nginx.http2("/connection"));
    InputStream neighbour = open(client, get(nginx.http2("/up/large")));

    assertThatThrownBy(
            () ->
                Deadline.after(ofMillis(500))
                    .call(() -> view.get(client, nginx.http2("/up/silent"))))
        .hasMessageContaining("timed out");

    assertThat(neighbour.readAllBytes()).hasSize(1 << 20);
    eventually(() -> upstream.open() == 0);
    assertThat(text(client, nginx.http2("/connection"))).isEqualTo(connection);
  }

  @Test
  void unclosedResponsesStallNobodyAndAreReportedAsLeaks() throws Exception {
    Nginx nginx = nginx();
    CisternHttpClient client = client(builder().maxPerHost(1));
    HttpRequest large =
        HttpRequest.newBuilder(nginx.http2("/up/large")).timeout(ofSeconds(5)).build();

    String log =
        logOf(
            () -> {
              for (int i = 0; i < 50; i++) {
                open(client, large);
              }
              assertThat(text(client, large)).hasSize(1 << 20);
              assertThat(client.stats().leaks()).isZero();
              eventually(() -> client.stats().leaks() == 50 && client.stats().inUse() == 0);
            });

    assertThat(log).containsOnlyOnce("WARN").contains("dev.cistern.Leaks", "HttpTest.open(");
  }

  @ParameterizedTest
  @EnumSource
  void bodiesAndHeadersArriveAsTheyWereSent(View view) throws Exception {
    Nginx nginx = nginx();
    CisternHttpClient client = client();
    byte[] bytes = new byte[3 << 20];
    new Random(1).nextBytes(bytes);
    String body = new String(bytes, ISO_8859_1);

    assertThat(view.send(client, "PUT", nginx.http2("/up/"), body).body().equals("/" + body))
        .isTrue();
    assertThat(
            view.send(client, "PUT", nginx.http2("/up/"), new ByteArrayInputStream(bytes))
                .body()
                .equals("/" + body))
        .isTrue();
    assertThat(
            view.send(
                    client,
                    "GET",
                    nginx.http2("/up/header"),
                    null,
                    "X-A: café",
                    "Keep-Alive: 1",
                    "TE: gzip")
                .body())
        .isEqualTo("café");
    assertThat(view.send(client, "HEAD", nginx.http2("/1k"), null).body()).isEmpty();
    assertThat(view.send(client, "POST", nginx.http2("/small"), body).status()).isEqualTo(413);
    assertThatThrownBy(() -> view.get(client, nginx.http2("/up/short")))
        .isInstanceOf(IOException.class);
  }

  @Test
  void aBusyConnectionIsReplacedAtMaxLifetimeAndAnIdleOneGivesWay() throws Exception {
    Nginx nginx = nginx();
    CisternHttpClient client = client(builder().maxLifetime(ofMillis(500)).maxTotal(2));
    InputStream lasting = open(client, get(nginx.http2("/up/large")));
    Set<String> connections = new HashSet<>();

    eventually(
        () -> connections.add(text(client, nginx.http2("/connection"))) && connections.size() > 1);

    assertThat(text(client, Nginx.shared().http2("/hello"))).isEqualTo("hello");
    assertThat(lasting.readAllBytes()).hasSize(1 << 20);
  }

  @Test
  void atACapAnAgedConnectionServesOn() throws Exception {
    Nginx nginx = nginx();
    CisternHttpClient client =
        client(builder().maxLifetime(ofMillis(300)).maxPerHost(1).maxWait(ofSeconds(1)));
    open(client, get(nginx.http2("/up/large")));

    Thread.sleep(400);

    assertThat(text(client, nginx.http2("/hello"))).isEqualTo("hello");
  }

  @Test
  void underRandomTimeoutsCancelsAndRotationsEveryAnswerIsTheCallersOwn() throws Exception {
    Nginx nginx = nginx("http2_max_concurrent_streams 3;", "keepalive_requests 200;");
    CisternHttpClient client = client(builder().maxPerHost(2));
    ExecutorService threads = Executors.newCachedThreadPool();
    own(threads::shutdownNow);
    List<Callable<Integer>> callers = new ArrayList<>();
    for (int seed = 0; seed < 12; seed++) {
      Random random = new Random(seed);
      callers.add(() -> sendAtRandom(client, nginx, random));
    }

    for (Future<Integer> answered : threads.invokeAll(callers)) {
      assertThat(answered.get()).isPositive();
    }

    eventually(() -> client.stats().inUse() == 0 && client.stats().waiting() == 0);
    assertThat(upstream.requests()).extracting(Received::body).doesNotHaveDuplicates();
  }

  private static int sendAtRandom(HttpClient client, Nginx nginx, Random random) throws Exception {
    int answered = 0;
    for (int i = 0; i < Integer.getInteger("rounds", 200); i++) {
      String order = random.nextLong() + "x".repeat(random.nextInt(8) == 0 ? 100_000 : 0);
      int fate = random.nextInt(4);
      HttpRequest request =
          HttpRequest.newBuilder(nginx.http2("/up/"))
              .timeout(fate == 0 ? ofMillis(1 + random.nextInt(20)) : ofSeconds(20))
              .POST(BodyPublishers.ofString(order))
              .build();
      var call = client.sendAsync(request, BodyHandlers.ofString());
      if (fate == 1) {
        LockSupport.parkNanos(random.nextInt(10_000_000));
        call.cancel(true);
      }
      try {
        assertThat(call.get().body().equals("/" + order)).isTrue();
        answered++;
      } catch (CancellationException | ExecutionException e) {
        if (fate > 1) {
          throw e;
        }
      }
    }
    return answered;
  }

  /** Each API, so also bodies that Spring streams. */
  @Test
  void reloadsUnderPostsLoseNoneAndDoubleNone() throws Exception {
    Nginx nginx = nginx("keepalive_requests 500;");
    CisternHttpClient client = client();
    AtomicInteger numbers = new AtomicInteger();
    AtomicBoolean going = new AtomicBoolean(true);
    ExecutorService threads = Executors.newCachedThreadPool();
    own(threads::shutdownNow);
    List<Future<?>> callers = new ArrayList<>();
    for (int i = 0; i < 18; i++) {
      Api api = List.of(Api.values()).get(i % Api.values().length);
      callers.add(
          threads.submit(
              () -> {
                while (going.get()) {
                  String order = "" + numbers.getAndIncrement();
                  assertThat(api.call(client, nginx.http2("/up/order"), order.getBytes(UTF_8)))
                      .isEqualTo("/order" + order);
                }
                return null;
              }));
    }

    for (int reload = 0; reload < Integer.getInteger("reloads", 15); reload++) {
      int before = numbers.get();
      eventually(() -> numbers.get() > before + 200 || callers.stream().anyMatch(Future::isDone));
      nginx.reload();
    }
    going.set(false);

    for (Future<?> caller : callers) {
      caller.get();
    }
    assertThat(
            upstream.requests().stream().map(got -> Integer.valueOf(got.body())).sorted().toList())
        .isEqualTo(IntStream.range(0, numbers.get()).boxed().toList());
  }

  @Test
  @Tag("wide")
  void streamIdsGoBeyondTwoBytes() throws Exception {
    CisternHttpClient client = client();
    Set<String> connections = new HashSet<>();

    for (int i = 0; i < 34_000; i++) {
      connections.add(text(client, Nginx.shared().http2("/connection")));
    }

    assertThat(connections).hasSize(1);
  }

  @Test
  @Timeout(600)
  @Tag("wide")
  void aGigabyteStreamsEachWayInASmallHeap(@TempDir Path folder) throws Exception {
    Nginx nginx =
        own(
            Nginx.inFrontOf(
                server(SmallHeap::echoLength),
                "http2_body_preread_size 1m;",
                "client_body_buffer_size 1m;",
                "proxy_buffer_size 64k;",
                "proxy_buffers 4 64k;"));
    Path root = Files.writeString(folder.resolve("root.pem"), Authority.shared().certificatePem());

    assertThat(
            SmallHeap.run(
                folder,
                SmallHeap.Gigabyte.class,
                Map.of("SSL_CERT_FILE", root.toString()),
                nginx.http2("/up/").toString()))
        .isEqualTo(SmallHeap.ECHOED);
  }

  private static List<String> burst(HttpClient client, int count, IntFunction<URI> uris) {
    var calls =
        IntStream.range(0, count)
            .mapToObj(i -> client.sendAsync(get(uris.apply(i)), BodyHandlers.ofString()))
            .toList();
    return calls.stream().map(call -> call.join().body()).toList();
  }
}
