package dev.cistern.http;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.testbed.Authority;
import dev.cistern.testbed.Authority.Identity;
import dev.cistern.testbed.http.Nginx;
import dev.cistern.testbed.http.ScriptedServer;
import java.io.IOException;
import java.net.Socket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLHandshakeException;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLPeerUnverifiedException;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509ExtendedTrustManager;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Extra roots, and what is verified whatever the roots. */
class TrustTest extends HttpTest {
  private static final Authority CORP = new Authority("Corp Root");
  private static final Identity SERVER =
      CORP.intermediate("Corp Issuing").issue("localhost", "127.0.0.1");
  private static final String PEM = CORP.certificatePem();

  @TempDir Path folder;

  private URI serving(Identity identity) {
    return own(ScriptedServer.startTls(identity, ScriptedServer.answering(request -> OK))).uri("/");
  }

  private CisternHttpClient trusting(Path... roots) {
    return client(builder().sslContext(TrustedRoots.systemPlus(roots)));
  }

  private Path file(String text) throws IOException {
    return Files.writeString(folder.resolve("roots.pem"), text);
  }

  static Stream<String> aBundleIsReadAsPeopleSaveIt() {
    String other = Authority.shared().certificatePem();
    return Stream.of(
        PEM,
        PEM.replace("\n", "\r\n"),
        PEM.replace("\n", "\r"),
        PEM.indent(4),
        "\uFEFF" + PEM,
        "0 is how this comment starts\n" + other + "\n\n# Société\n" + PEM.strip(),
        SERVER.keyPem() + PEM,
        other.strip() + PEM,
        other.replaceAll("(?m)^", "# ") + PEM);
  }

  @ParameterizedTest(name = "{index}")
  @MethodSource
  void aBundleIsReadAsPeopleSaveIt(String bundle) throws Exception {
    assertThat(TrustedRoots.trustManager(file(bundle)).getAcceptedIssuers())
        .contains(CORP.certificate());
  }

  @Test
  void aDerRootIsAddedToTheJvmsOwn() throws Exception {
    Path der = Files.write(folder.resolve("root.cer"), CORP.certificate().getEncoded());

    assertThat(text(trusting(der), serving(SERVER))).isEqualTo("ok");
    assertThat(TrustedRoots.trustManager(der).getAcceptedIssuers())
        .containsAll(List.of(TrustedRoots.trustManager(Map.of()).getAcceptedIssuers()));
  }

  @Test
  void aFolderMayHoldOtherFilesToo() throws Exception {
    file(PEM);
    Files.writeString(folder.resolve("README"), "Roots of the company");

    assertThat(
            TrustedRoots.trustManager(Map.of("SSL_CERT_DIR", folder.toString()))
                .getAcceptedIssuers())
        .contains(CORP.certificate());
  }

  @Test
  void aFileWithoutACertificateFailsAtOnceWithItsPathAndNotItsContent() throws Exception {
    for (String text : List.of("", " \n", SERVER.keyPem(), PEM.substring(0, 200), "<html>")) {
      Path path = file(text);
      assertThatIllegalArgumentException()
          .isThrownBy(() -> TrustedRoots.systemPlus(path))
          .withMessageContaining(path + " has no usable certificate")
          .withMessageNotContaining(SERVER.keyPem().substring(30, 60));
    }
    Path missing = folder.resolve("missing.pem");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> TrustedRoots.trustManager(Map.of("SSL_CERT_FILE", missing.toString())))
        .withMessageStartingWith("SSL_CERT_FILE " + missing + " does not exist");
  }

  @Test
  void anUntrustedChainNamesItsIssuerAndHowToAddIt() throws Exception {
    URI uri = serving(SERVER);
    Path namesake = file(new Authority("Corp Root").certificatePem());

    for (CisternHttpClient client : List.of(trusting(), trusting(namesake))) {
      assertThatThrownBy(() -> text(client, uri))
          .isInstanceOf(SSLHandshakeException.class)
          .hasMessageContainingAll("CN=Corp Root", "SSL_CERT_FILE", "TrustedRoots.systemPlus");
    }
  }

  @Test
  void aContextOfTheCallersOwnIsNotToldToSetAVariableThatItIgnores() {
    URI uri = serving(SERVER);

    assertThatThrownBy(() -> text(client(builder().sslContext(TRUST)), uri))
        .isInstanceOf(SSLHandshakeException.class)
        .hasMessageContainingAll(
            "own SSLContext", "cistern probe " + uri.toString().replaceAll("/$", ""))
        .hasMessageNotContaining("SSL_CERT_FILE");
  }

  @Test
  void aPortWithoutTlsIsCalledThat() {
    URI uri = URI.create("https://127.0.0.1:" + Nginx.shared().http("/").getPort());

    assertThatThrownBy(() -> text(client(), uri))
        .isInstanceOf(SSLException.class)
        .hasMessageContainingAll("does not speak TLS", "http://");
  }

  @Test
  void anExpiredCertificateIsNotBlamedOnItsIssuer() throws Exception {
    CisternHttpClient client = trusting(file(PEM));
    URI uri = serving(CORP.issue(Instant.now().minusSeconds(60), "127.0.0.1"));

    assertThatThrownBy(() -> text(client, uri))
        .isInstanceOf(SSLHandshakeException.class)
        .hasMessageNotContaining("SSL_CERT_FILE");
  }

  @ParameterizedTest
  @ValueSource(strings = {"127.0.0.1", "wrong.test"})
  void theHostNameIsVerifiedWhateverTheParametersSay(String host) {
    SSLParameters lax = new SSLParameters();
    lax.setEndpointIdentificationAlgorithm("");
    URI uri = named(host, serving(Authority.shared().issue("right.test")));

    assertThatThrownBy(() -> text(client(builder().sslParameters(lax)), uri))
        .isInstanceOf(SSLException.class)
        .hasMessageContaining(host);
  }

  @Test
  void theHostNameIsVerifiedEvenIfATrustManagerAcceptsAnything() throws Exception {
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(null, new TrustManager[] {new Credulous()}, null);
    CisternHttpClient client = client(builder().sslContext(context));
    URI uri = serving(CORP.issue("right.test"));

    assertThat(text(client, named("right.test", uri))).isEqualTo("ok");
    assertThatThrownBy(() -> text(client, named("wrong.test", uri)))
        .isInstanceOf(SSLPeerUnverifiedException.class);
  }

  private static final class Credulous extends X509ExtendedTrustManager {
    @Override
    public void checkServerTrusted(X509Certificate[] chain, String type) {}

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String type, Socket socket) {}

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String type, SSLEngine engine) {}

    @Override
    public void checkClientTrusted(X509Certificate[] chain, String type) {}

    @Override
    public void checkClientTrusted(X509Certificate[] chain, String type, Socket socket) {}

    @Override
    public void checkClientTrusted(X509Certificate[] chain, String type, SSLEngine engine) {}

    @Override
    public X509Certificate[] getAcceptedIssuers() {
      return new X509Certificate[0];
    }
  }
}
