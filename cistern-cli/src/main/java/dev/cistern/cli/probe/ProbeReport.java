package dev.cistern.cli.probe;

import dev.cistern.cli.common.Text;
import java.io.PrintWriter;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What a probe found, with secrets masked. Its components are the fields of the JSON. */
record ProbeReport(
    String url,
    boolean ok,
    Route route,
    Route plainJvm,
    List<String> addresses,
    Times millis,
    @Nullable Tls tls,
    Protocols protocols,
    boolean clientCertificateRequested,
    @Nullable Response response,
    @Nullable Second secondRequest,
    @Nullable Problem error) {
  record Route(@Nullable String proxy, String reason) {
    String describe() {
      return (proxy == null ? "direct" : proxy) + ", because " + reason;
    }
  }

  /** A step that did not happen has no time. */
  record Times(
      @Nullable Double dns,
      @Nullable Double connect,
      @Nullable Double tunnel,
      @Nullable Double tls,
      @Nullable Double firstByte,
      @Nullable Double body,
      double total) {}

  record Tls(
      String protocol,
      String cipher,
      boolean trusted,
      boolean trustedByPlainJvm,
      List<Certificate> chain) {}

  record Certificate(String subject, String issuer, List<String> names, String expires) {}

  /** By their names in ALPN. */
  record Protocols(List<String> offered, @Nullable String chosen) {}

  record Response(int status, String protocol, String source, Map<String, String> headers) {}

  record Second(boolean reused, double millis, double savedMillis, @Nullable Problem error) {}

  record Problem(String source, @Nullable String phase, String message) {}

  void print(PrintWriter out) {
    line(out, "GET", url);
    boolean unusable = error != null && error.source.equals("settings");
    line(out, "Proxy", unusable ? "the setting cannot be used" : route.describe());
    line(out, "Plain JVM", plainJvm.describe());
    time(out, "DNS", millis.dns, "  " + String.join(", ", addresses));
    time(out, "Connect", millis.connect, "");
    time(out, "Tunnel", millis.tunnel, "");
    time(out, "TLS", millis.tls, tls == null ? "" : "  " + tls.protocol + ", " + tls.cipher);
    time(out, "First byte", millis.firstByte, "");
    time(out, "Body", millis.body, "");
    time(out, "Total", millis.total, "");
    if (tls != null) {
      String plain = tls.trustedByPlainJvm ? "would trust it" : "would refuse it";
      line(out, "Chain", (tls.trusted ? "trusted" : "NOT trusted") + "; a plain JVM " + plain);
      for (Certificate link : tls.chain) {
        String names = link.names.isEmpty() ? "" : " " + link.names;
        line(
            out,
            "",
            link.subject + names + ", issued by " + link.issuer + ", until " + link.expires);
      }
    }
    if (clientCertificateRequested) {
      line(
          out,
          "Client cert",
          "the server asked for one, and none was sent. Give the client an sslContext with a key");
    }
    String chosen = protocols.chosen == null ? "" : "; chosen " + protocols.chosen;
    line(out, "Protocol", "offered " + String.join(", ", protocols.offered) + chosen);
    if (response != null) {
      line(out, "Response", response.status + ", source: " + response.source);
      response.headers.forEach((name, value) -> line(out, "", name + ": " + value));
    }
    if (secondRequest != null) {
      line(out, "Keep-alive", describe(secondRequest));
    }
    if (error != null) {
      line(out, "Error", "source: " + error.source + ". " + error.message);
    }
  }

  private static String describe(Second second) {
    if (second.error != null) {
      return "a second request failed: " + second.error.message;
    }
    String took = Text.format("a second request took %.1f ms", second.millis);
    return second.reused
        ? took
            + Text.format(
                " and reused the connection, which saves %.1f ms in this cold JVM",
                second.savedMillis)
        : took + " and needed a new connection, so nothing is saved";
  }

  private static void time(PrintWriter out, String label, @Nullable Double millis, String note) {
    if (millis != null) {
      line(out, label, Text.format("%.1f ms%s", millis, note));
    }
  }

  private static void line(PrintWriter out, String label, String text) {
    out.println(Text.format("%-11s %s", label, Text.line(text)).stripTrailing());
  }
}
