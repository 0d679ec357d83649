package dev.cistern.examples;

import static java.time.Duration.ofSeconds;
import static java.time.temporal.ChronoUnit.FOREVER;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.http.CisternHttpClient;
import dev.cistern.http.Proxies;
import dev.cistern.http.TrustedRoots;
import dev.cistern.testbed.Authority;
import dev.cistern.testbed.http.Nginx;
import feign.Feign;
import feign.RequestLine;
import feign.Retryer;
import feign.hc5.ApacheHttp5Client;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.http.client.HttpComponentsClientHttpRequestFactory;
import org.springframework.web.client.RestClient;

class HttpClientTest {
  private final URI uri = Nginx.shared().http("/hello");

  interface Stock {
    @RequestLine("GET")
    String level();
  }

  /** Keeps class loading out of the first example's short deadline. */
  @BeforeAll
  static void warmUp() throws Exception {
    try (CisternHttpClient http = CisternHttpClient.newHttpClient()) {
      http.send(HttpRequest.newBuilder(Nginx.shared().http("/")).build(), BodyHandlers.ofString());
    }
  }

  @Test
  void getsABody() throws Exception {
    String body;
    try (CisternHttpClient http = CisternHttpClient.newBuilder().deadline(ofSeconds(2)).build()) {
      body = http.send(HttpRequest.newBuilder(uri).build(), BodyHandlers.ofString()).body();
    }

    assertThat(body).isEqualTo("hello");
  }

  @Test
  void aStreamOptsOutOfTheDeadline() throws Exception {
    List<String> seen = new ArrayList<>();
    Consumer<String> handler = seen::add;
    try (CisternHttpClient http =
        CisternHttpClient.newBuilder().deadline(Duration.ofNanos(1)).build()) {
      HttpRequest events = HttpRequest.newBuilder(uri).timeout(FOREVER.getDuration()).build();
      try (Stream<String> lines = http.send(events, BodyHandlers.ofLines()).body()) {
        lines.forEach(handler);
      }
    }

    assertThat(seen).containsExactly("hello");
  }

  @Test
  void springAndFeignShareTheClient() {
    try (CisternHttpClient http = CisternHttpClient.newHttpClient()) {
      RestClient rest =
          RestClient.builder()
              .requestFactory(new HttpComponentsClientHttpRequestFactory(http.apache()))
              .build();
      Stock stock =
          Feign.builder()
              .client(new ApacheHttp5Client(http.apache()))
              .retryer(Retryer.NEVER_RETRY)
              .target(Stock.class, uri.toString());

      assertThat(rest.get().uri(uri).retrieve().body(String.class)).isEqualTo("hello");
      assertThat(stock.level()).isEqualTo("hello");
      assertThat(http.stats().created()).isEqualTo(1);
    }
  }

  @Test
  void theJdksClientGetsTheProxiesAndRoots(@TempDir Path folder) throws Exception {
    Path corporateRoot =
        Files.writeString(folder.resolve("root.pem"), Authority.shared().certificatePem());

    Proxies proxies = Proxies.fromEnvironment();
    HttpClient jdk =
        HttpClient.newBuilder()
            .proxy(proxies)
            .authenticator(proxies.authenticator())
            .sslContext(TrustedRoots.systemPlus(corporateRoot))
            .build();

    HttpRequest request = HttpRequest.newBuilder(Nginx.shared().https("/hello")).build();
    assertThat(jdk.send(request, BodyHandlers.ofString()).body()).isEqualTo("hello");
  }
}
