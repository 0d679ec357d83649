package dev.cistern.cli.probe;

import java.net.Socket;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLSession;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509ExtendedTrustManager;
import org.jspecify.annotations.Nullable;

/** Keeps the chain that the client's trust manager was shown last, and its verdict. */
final class RecordingTrustManager extends X509ExtendedTrustManager {
  private final X509ExtendedTrustManager judge;
  private ProbeReport.@Nullable Tls seen;

  RecordingTrustManager(X509ExtendedTrustManager judge) {
    this.judge = judge;
  }

  SSLContext context(KeyManager keys) throws GeneralSecurityException {
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(new KeyManager[] {keys}, new TrustManager[] {this}, null);
    return context;
  }

  ProbeReport.@Nullable Tls seen() {
    return seen;
  }

  @Override
  public void checkServerTrusted(X509Certificate[] chain, String authType, Socket socket)
      throws CertificateException {
    boolean trusted = false;
    try {
      judge.checkServerTrusted(chain, authType, socket);
      trusted = true;
    } finally {
      SSLSession session = ((SSLSocket) socket).getHandshakeSession();
      List<ProbeReport.Certificate> shown = new ArrayList<>();
      for (X509Certificate certificate : chain) {
        shown.add(describe(certificate));
      }
      seen =
          new ProbeReport.Tls(
              session.getProtocol(),
              session.getCipherSuite(),
              trusted,
              plainJvmTrusts(chain, authType, socket),
              shown);
    }
  }

  @Override
  public void checkServerTrusted(X509Certificate[] chain, String authType, SSLEngine engine)
      throws CertificateException {
    judge.checkServerTrusted(chain, authType, engine);
  }

  @Override
  public void checkServerTrusted(X509Certificate[] chain, String authType)
      throws CertificateException {
    judge.checkServerTrusted(chain, authType);
  }

  @Override
  public void checkClientTrusted(X509Certificate[] chain, String authType, Socket socket)
      throws CertificateException {
    checkClientTrusted(chain, authType);
  }

  @Override
  public void checkClientTrusted(X509Certificate[] chain, String authType, SSLEngine engine)
      throws CertificateException {
    checkClientTrusted(chain, authType);
  }

  @Override
  public void checkClientTrusted(X509Certificate[] chain, String authType)
      throws CertificateException {
    throw new CertificateException("A probe has no clients");
  }

  @Override
  public X509Certificate[] getAcceptedIssuers() {
    return judge.getAcceptedIssuers();
  }

  private static boolean plainJvmTrusts(X509Certificate[] chain, String authType, Socket socket) {
    try {
      TrustManagerFactory plain =
          TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
      plain.init((KeyStore) null);
      ((X509ExtendedTrustManager) plain.getTrustManagers()[0])
          .checkServerTrusted(chain, authType, socket);
      return true;
    } catch (GeneralSecurityException | RuntimeException refused) {
      // An empty trust store refuses with the latter.
      return false;
    }
  }

  private static ProbeReport.Certificate describe(X509Certificate certificate)
      throws CertificateException {
    Collection<List<?>> names =
        Objects.requireNonNullElse(certificate.getSubjectAlternativeNames(), List.of());
    return new ProbeReport.Certificate(
        certificate.getSubjectX500Principal().toString(),
        certificate.getIssuerX500Principal().toString(),
        names.stream()
            .map(name -> name.get(1))
            .filter(String.class::isInstance)
            .map(Object::toString)
            .toList(),
        certificate.getNotAfter().toInstant().toString());
  }
}
