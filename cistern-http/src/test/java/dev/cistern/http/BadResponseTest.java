package dev.cistern.http;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.testbed.http.ScriptedServer;
import dev.cistern.testbed.http.ScriptedServer.Script;
import java.io.IOException;
import java.net.ProtocolException;
import java.net.URI;
import java.net.http.HttpHeaders;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.List;
import java.util.stream.Stream;
import org.assertj.core.util.Throwables;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Responses that are endless, cut short or malformed. */
class BadResponseTest extends HttpTest {
  private static final String STATUS = "HTTP/1.1 200 OK\r\n";

  static Stream<Named<Script>> endlessHeaders() {
    return Stream.of(
        Named.of("many short lines", floods(STATUS, "X: y\r\n")),
        Named.of("many long lines", floods(STATUS, "X: " + "y".repeat(50_000) + "\r\n")),
        Named.of("one line", floods(STATUS + "X: ", "y")),
        Named.of("one folded line", floods(STATUS + "X: y\r\n", " y\r\n")),
        Named.of("the status line", floods("HTTP/1.1 200 ", "O")),
        Named.of("interim responses", floods("", "HTTP/1.1 103 Early Hints\r\n\r\n")));
  }

  @ParameterizedTest
  @MethodSource
  void endlessHeaders(Script script) {
    ScriptedServer server = server(script);

    assertThatThrownBy(() -> text(client(), server.uri("/")))
        .isInstanceOf(ProtocolException.class)
        .hasMessageContaining("limit of 384 KiB in all, 64 KiB a line or 1000 lines");
    assertThat(server.accepted()).isEqualTo(1);
  }

  @Test
  void headersWithinTheLimitsAreRead() throws Exception {
    String head =
        STATUS
            + "X: y\r\n".repeat(998)
            + "Big: "
            + "z".repeat(60_000)
            + "\r\nContent-Length: 0\r\n\r\n";

    HttpHeaders headers =
        client().send(get(answering(request -> head).uri("/")), BodyHandlers.ofString()).headers();

    assertThat(headers.allValues("x")).hasSize(998);
    assertThat(headers.firstValue("big").orElseThrow()).hasSize(60_000);
  }

  @Test
  void trailersHaveALimitOfTheirOwn() throws Exception {
    CisternHttpClient client = client();
    URI uri =
        answering(
                request ->
                    CHUNKED
                        + "2\r\nok\r\n0\r\n"
                        + "T: v\r\n".repeat(Integer.parseInt(request.target().substring(1)))
                        + "\r\n")
            .uri("/");

    assertThat(text(client, uri.resolve("32"))).isEqualTo("ok");
    assertThatThrownBy(() -> text(client, uri.resolve("33"))).hasMessageContaining("header count");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        STATUS + "Content-Ty",
        STATUS + "Content-Length: 5\r\n\r\nabc",
        CHUNKED + "3\r\nabc\r\n",
        CHUNKED + "3\r\nab",
        CHUNKED + "0003\r\nabc\r\n00",
        CHUNKED + "{\"token\": \"hunter2\"}\r\n",
        CHUNKED + "0\r\nhunter2\r\n\r\n",
        STATUS + "Set-Cookie id=hunter2\r\n\r\n",
        "GET /?token=hunter2 HTTP/1.1\r\n\r\n",
        "HTTP/1.1 hunter2\r\n\r\n",
        CHUNKED + "zz\r\nab\r\n0\r\n\r\n",
        STATUS + "Content-Length: -1\r\n\r\n",
        STATUS + "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab",
        STATUS + "no colon\r\n\r\n",
        "HTTP/1.1 101 Switching Protocols\r\n\r\n",
        "SSH-2.0-OpenSSH\r\n\r\n"
      })
  void partOfAResponseNeverPassesForAWholeOne(String bytes) {
    CisternHttpClient client = client(builder().retries(0));
    URI uri = server(closesAfter(bytes)).uri("/?token=hunter2");

    assertThatThrownBy(() -> text(client, uri))
        .isInstanceOf(IOException.class)
        .hasMessageStartingWith("GET http://127.0.0.1:" + uri.getPort() + " failed in the ")
        .satisfies(e -> assertThat(Throwables.getStackTrace(e)).doesNotContain("hunter2"));
    assertThat(client.stats().inUse()).isZero();
  }

  @ParameterizedTest
  @ValueSource(strings = {"\u0001: x\r\n", "A\u0001: x\r\nA: y\r\n"})
  void aHeaderNameThatHttpHeadersCannotHoldFailsTheCallAndNotALaterLook(String lines) {
    URI uri = server(closesAfter(STATUS + lines + "\r\n")).uri("/");

    assertThatThrownBy(() -> open(client(), get(uri))).isInstanceOf(ProtocolException.class);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\nok",
        STATUS + "Connection: close\r\nContent-Length: 2\r\n\r\nok",
        STATUS + "Content-Length: 9\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n"
      })
  void aResponseThatRulesOutReuseIsTheConnectionsLast(String bytes) throws Exception {
    ScriptedServer server = answering(request -> bytes);
    CisternHttpClient client = client();

    assertThat(List.of(text(client, server.uri("/")), text(client, server.uri("/"))))
        .containsOnly("ok");
    assertThat(server.accepted()).isEqualTo(2);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        STATUS + "\r\nok",
        "HTTP/1.1 200\nContent-Length: 2\n\nok",
        STATUS + "Content-Length: 2\r\nContent-Length: 2\r\n\r\nok"
      })
  void looseButUnambiguousResponsesAreRead(String bytes) throws Exception {
    assertThat(text(client(), server(closesAfter(bytes)).uri("/"))).isEqualTo("ok");
  }
}
