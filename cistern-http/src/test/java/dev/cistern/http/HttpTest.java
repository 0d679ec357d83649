package dev.cistern.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cistern.Action;
import dev.cistern.junit.FailOnLeak;
import dev.cistern.testbed.Authority;
import dev.cistern.testbed.http.Nginx;
import dev.cistern.testbed.http.ScriptedServer;
import dev.cistern.testbed.http.ScriptedServer.Answers;
import dev.cistern.testbed.http.ScriptedServer.Script;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.io.PrintStream;
import java.net.Authenticator;
import java.net.InetAddress;
import java.net.PasswordAuthentication;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayDeque;
import java.util.Base64;
import java.util.Deque;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.Callable;
import javax.net.ssl.SSLContext;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;

/** Servers and clients that last for one test. Every name resolves to loopback. */
@FailOnLeak
abstract class HttpTest {
  static final Duration FOREVER = ChronoUnit.FOREVER.getDuration();
  static final SSLContext TRUST = Authority.shared().clientContext();
  static final InetAddress[] LOOPBACK = {InetAddress.getLoopbackAddress()};
  static final String OK = ScriptedServer.response(200, "ok");

  /** The start of a response whose megabyte of body has yet to come. */
  static final String UNFINISHED = "HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\n";

  static final String CHUNKED = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";

  private final Deque<AutoCloseable> owned = new ArrayDeque<>();

  /** A cold JVM could spend a test's whole deadline on loading classes. */
  @BeforeAll
  static void warmUp() throws Exception {
    try (CisternHttpClient client = builder().build()) {
      text(client, Nginx.shared().https("/hello"));
    }
  }

  @AfterEach
  void closeOwned() throws Exception {
    while (!owned.isEmpty()) {
      owned.pop().close();
    }
  }

  <T extends AutoCloseable> T own(T resource) {
    owned.push(resource);
    return resource;
  }

  static CisternHttpClient.Builder builder() {
    return CisternHttpClient.newBuilder()
        .proxy(HttpClient.Builder.NO_PROXY)
        .sslContext(TRUST)
        .connectTimeout(Duration.ofSeconds(20))
        .resolver(host -> LOOPBACK);
  }

  CisternHttpClient client() {
    return client(builder());
  }

  CisternHttpClient client(CisternHttpClient.Builder builder) {
    CisternHttpClient client = builder.build();
    owned.push(client::shutdownNow);
    return client;
  }

  ScriptedServer server(Script script) {
    return own(ScriptedServer.start(script));
  }

  ScriptedServer tlsServer(Script script) {
    return own(ScriptedServer.startTls(script));
  }

  ScriptedServer answering(Answers answers) {
    return server(ScriptedServer.answering(answers));
  }

  /** Answers {@code /ok} in full, and anything else with {@link #UNFINISHED}. */
  ScriptedServer unfinishing() {
    return answering(request -> request.target().equals("/ok") ? OK : UNFINISHED);
  }

  /** Reads a request's headers, writes the text, and then neither reads nor writes. */
  static Script stopsAfter(String text) {
    return peer -> {
      peer.readHead();
      peer.write(text);
      peer.hang();
    };
  }

  static Script drips(String start, String drop) {
    return peer -> {
      peer.readHead();
      peer.write(start);
      peer.drip(drop);
    };
  }

  static Script floods(String start, String wave) {
    return peer -> {
      peer.readHead();
      peer.write(start);
      peer.flood(wave);
    };
  }

  /** Writes the text in answer to one request, and closes. */
  static Script closesAfter(String text) {
    return peer -> {
      peer.read();
      peer.write(text);
    };
  }

  static Proxies through(String proxyUrl) {
    return Proxies.from(Map.of("all_proxy", proxyUrl, "no_proxy", "<-loopback>"), new Properties());
  }

  static HttpRequest get(URI uri) {
    return HttpRequest.newBuilder(uri).build();
  }

  static HttpRequest post(URI uri) {
    return HttpRequest.newBuilder(uri).POST(BodyPublishers.ofString("order")).build();
  }

  static String text(HttpClient client, URI uri) throws Exception {
    return text(client, get(uri));
  }

  static String text(HttpClient client, HttpRequest request) throws Exception {
    return client.send(request, BodyHandlers.ofString()).body();
  }

  static int status(HttpClient client, HttpRequest request) throws Exception {
    return client.send(request, BodyHandlers.discarding()).statusCode();
  }

  /** Returns a response's body unread, which is closed after the test. */
  InputStream open(HttpClient client, HttpRequest request) throws Exception {
    return own(client.send(request, BodyHandlers.ofInputStream()).body());
  }

  /** Returns what the action logs. */
  static String logOf(Action<Exception> action) throws Exception {
    PrintStream before = System.err;
    ByteArrayOutputStream log = new ByteArrayOutputStream();
    System.setErr(new PrintStream(log, true, UTF_8));
    try {
      action.run();
    } finally {
      System.setErr(before);
    }
    return log.toString(UTF_8);
  }

  static URI named(String host, URI uri) {
    return URI.create(uri.toString().replace("127.0.0.1", host));
  }

  static Authenticator loggingIn(String user, String password) {
    return new Authenticator() {
      @Override
      protected PasswordAuthentication getPasswordAuthentication() {
        return new PasswordAuthentication(user, password.toCharArray());
      }
    };
  }

  static String basic(String login) {
    return "Basic " + Base64.getEncoder().encodeToString(login.getBytes(UTF_8));
  }

  static void eventually(Callable<Boolean> condition) {
    Awaitility.await()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(5))
        .atMost(Duration.ofSeconds(20))
        .until(condition);
  }
}
