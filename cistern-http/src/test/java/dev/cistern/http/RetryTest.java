package dev.cistern.http;

import static dev.cistern.testbed.http.ScriptedServer.response;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.http.internal.exec.RetryPolicy;
import dev.cistern.internal.util.Nanos;
import dev.cistern.testbed.http.Received;
import dev.cistern.testbed.http.ScriptedServer;
import java.io.EOFException;
import java.net.ConnectException;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class RetryTest extends HttpTest {
  private final List<Duration> pauses = new CopyOnWriteArrayList<>();

  private CisternHttpClient.Builder timingPauses() {
    return builder()
        .phaseListener(
            (uri, phase, took) -> {
              if (phase == Phase.RETRY_WAIT) {
                pauses.add(took);
              }
            });
  }

  /** Reads the second request, and closes the connection unanswered. */
  private ScriptedServer droppingTheSecond() {
    AtomicInteger count = new AtomicInteger();
    return answering(
        request -> {
          if (count.incrementAndGet() == 2) {
            throw new EOFException();
          }
          return OK;
        });
  }

  @ParameterizedTest
  @EnumSource
  void aPostThatWasReadAndDroppedIsSentOnceAndMayHaveBeenProcessed(Api api) throws Exception {
    ScriptedServer server = droppingTheSecond();
    CisternHttpClient client = client();
    text(client, server.uri("/"));

    assertThatThrownBy(() -> api.call(client, server.uri("/"), new byte[3]))
        .hasMessageContaining("may have been processed");
    assertThat(server.requests()).extracting(Received::method).containsExactly("GET", "POST");
  }

  @ParameterizedTest
  @CsvSource({
    "GET, Accept",
    "PUT, Accept",
    "DELETE, Accept",
    "POST, Idempotency-Key",
    "PATCH, idempotency-key"
  })
  void anIdempotentRequestIsRepeatedWithItsBody(String method, String header) throws Exception {
    ScriptedServer server = droppingTheSecond();
    CisternHttpClient client = client();
    text(client, server.uri("/"));
    HttpRequest request =
        HttpRequest.newBuilder(server.uri("/"))
            .method(method, BodyPublishers.ofString("order"))
            .header(header, "1")
            .build();

    assertThat(text(client, request)).isEqualTo("ok");
    assertThat(server.requests()).extracting(Received::body).containsExactly("", "order", "order");
  }

  @Test
  void aPostThatCouldNotConnectIsRetriedAndSurelyNotProcessed() {
    CisternHttpClient client = client(timingPauses());
    ScriptedServer gone = answering(request -> OK);
    gone.close();

    assertThatThrownBy(() -> text(client, post(gone.uri("/"))))
        .isInstanceOf(ConnectException.class)
        .hasMessageContainingAll("TCP connect", "after 2 retries")
        .hasMessageNotContaining("may have been processed");
    assertThat(pauses).hasSize(2).allMatch(pause -> pause.toMillis() >= 25);
  }

  @ParameterizedTest
  @CsvSource({
    "POST, 503, 2, 1",
    "POST, 429, 2, 1",
    "GET, 503, 2, 3",
    "GET, 429, 1, 2",
    "GET, 503, 0, 1",
    "GET, 500, 2, 1"
  })
  void aRefusalIsRetriedOnlyIfThatIsSafeAndTheLastIsTheAnswer(
      String method, int status, int retries, int sent) throws Exception {
    ScriptedServer server = answering(request -> response(status, "busy", "Retry-After: 0"));
    HttpRequest request =
        HttpRequest.newBuilder(server.uri("/")).method(method, BodyPublishers.noBody()).build();

    assertThat(text(client(builder().retries(retries)), request)).isEqualTo("busy");
    assertThat(server.requests()).hasSize(sent);
  }

  @Test
  void aRetryAfterBeyondTheDeadlineGivesTheResponseAtOnce() throws Exception {
    ScriptedServer server = answering(request -> response(503, "", "Retry-After: 30"));

    assertThat(status(client(timingPauses().deadline(ofSeconds(20))), get(server.uri("/"))))
        .isEqualTo(503);
    assertThat(pauses).isEmpty();
  }

  @Test
  void retriesShareOneDeadline() {
    ScriptedServer server =
        server(
            peer -> {
              peer.read();
              peer.write(response(503, ""));
              peer.hang();
            });
    CisternHttpClient client = client(builder().retries(100).deadline(ofSeconds(1)));

    assertThat(
            Punctuality.timesOut(
                ofSeconds(1), Phase.RESPONSE_HEADERS, () -> status(client, get(server.uri("/")))))
        .hasMessageContaining("after 1 retry");
  }

  @Test
  void retryAfterIsSecondsOrADate() {
    Instant now = Instant.parse("2030-01-01T00:00:00Z");

    assertThat(
            Stream.of(
                    "7",
                    "Tue, 01 Jan 2030 00:00:09 GMT",
                    "Mon, 31 Dec 2029 00:00:00 GMT",
                    "-1",
                    "soon")
                .map(value -> RetryPolicy.retryAfter(value, now)))
        .containsExactly(7_000_000_000L, 9_000_000_000L, 0L, 0L, 0L);
    assertThat(RetryPolicy.retryAfter("9".repeat(30), now)).isEqualTo(Nanos.FOREVER);
  }

  @ParameterizedTest
  @CsvSource({"0, 100", "1, 200", "2, 400", "5, 2000", "1000, 2000"})
  void theBackOffDoublesUpToACeilingAndIsJittered(int retries, long ceiling) {
    LongSummaryStatistics millis =
        LongStream.range(0, 1000)
            .map(i -> RetryPolicy.backOff(retries) / 1_000_000)
            .summaryStatistics();

    assertThat(millis.getMin()).isBetween(ceiling / 4, ceiling / 2);
    assertThat(millis.getMax()).isBetween(ceiling * 3 / 4, ceiling);
  }
}
