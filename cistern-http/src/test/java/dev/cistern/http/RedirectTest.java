package dev.cistern.http;

import static dev.cistern.testbed.http.ScriptedServer.response;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.testbed.http.Nginx;
import dev.cistern.testbed.http.Received;
import dev.cistern.testbed.http.ScriptedServer;
import java.net.URI;
import java.net.http.HttpClient.Redirect;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RedirectTest extends HttpTest {
  private CisternHttpClient following(Redirect policy) {
    return client(builder().followRedirects(policy));
  }

  private ScriptedServer redirecting(int status, String location) {
    return answering(
        request ->
            request.target().startsWith("/from/here") && !request.target().contains("new")
                ? response(status, "moved", "Location: " + location)
                : OK);
  }

  @Test
  void noneIsFollowedByDefault() throws Exception {
    assertThat(status(client(), get(redirecting(302, "/").uri("/from/here")))).isEqualTo(302);
  }

  @ParameterizedTest
  @CsvSource({
    "301, GET, ''",
    "302, GET, ''",
    "303, GET, ''",
    "307, POST, order",
    "308, POST, order"
  })
  void theStatusDecidesWhatBecomesOfAPost(int status, String method, String body) throws Exception {
    ScriptedServer server = redirecting(status, "/to");

    HttpResponse<String> last =
        following(Redirect.NORMAL).send(post(server.uri("/from/here")), BodyHandlers.ofString());

    assertThat(server.requests().get(1))
        .extracting(Received::method, Received::body, Received::connection)
        .containsExactly(method, body, 1);
    assertThat(last.uri()).isEqualTo(server.uri("/to"));
    assertThat(last.request().method()).isEqualTo(method);
    assertThat(last.previousResponse().orElseThrow().statusCode()).isEqualTo(status);
  }

  /** A signed URL is void if one byte of it changes. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          /a//b,c=d:e+f@g%2fh?x=a+b%2Fc&y | /a//b,c=d:e+f@g%2fh?x=a+b%2Fc&y
          sibling                         | /from/sibling
          ../up                           | /up
          ../../../above                  | /above
          ?new=1                          | /from/here?new=1
          /with space#fragment            | /with%20space
          /cafÃ©                          | /caf%C3%A9
          /odd?list={a}^b                 | /odd?list=%7Ba%7D%5Eb
          """)
  void theLocationIsAskedForAsTheServerWroteIt(String location, String target) throws Exception {
    ScriptedServer server = redirecting(302, location);
    text(following(Redirect.NORMAL), server.uri("/from/here?old=1"));

    assertThat(server.requests().get(1).target()).isEqualTo(target);
  }

  @Test
  void onlyAlwaysGoesFromHttpsToHttp() throws Exception {
    ScriptedServer secure =
        tlsServer(
            ScriptedServer.answering(
                request -> response(302, "", "Location: " + Nginx.shared().http("/hello"))));

    assertThat(status(following(Redirect.NORMAL), get(secure.uri("/")))).isEqualTo(302);
    assertThat(text(following(Redirect.ALWAYS), secure.uri("/"))).isEqualTo("hello");
  }

  @Test
  void endlessRedirectsAreRefusedAtTwenty() {
    ScriptedServer server = redirecting(302, "/from/here");

    assertThatThrownBy(() -> text(following(Redirect.NORMAL), server.uri("/from/here")))
        .hasMessageContaining("too many redirects: the limit is 20");
    assertThat(server.requests()).hasSize(21);
  }

  @Test
  void aLocationThatIsNotHttpIsAnErrorThatDoesNotQuoteIt() {
    URI uri = redirecting(302, "ftp://files.test/?token=hunter2").uri("/from/here");

    assertThatThrownBy(() -> text(following(Redirect.ALWAYS), uri))
        .hasMessageContaining("not an http or https URL")
        .hasMessageNotContaining("hunter2");
  }
}
