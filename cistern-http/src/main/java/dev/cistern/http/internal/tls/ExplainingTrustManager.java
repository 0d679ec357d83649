package dev.cistern.http.internal.tls;

import java.net.Socket;
import java.security.cert.CertPathBuilderException;
import java.security.cert.CertPathValidatorException;
import java.security.cert.CertPathValidatorException.BasicReason;
import java.security.cert.CertificateException;
import java.security.cert.PKIXReason;
import java.security.cert.X509Certificate;
import java.util.Set;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.X509ExtendedTrustManager;
import org.jspecify.annotations.Nullable;

/** Decides exactly as its delegate does, and says which issuer an untrusted chain lacks. */
public final class ExplainingTrustManager extends X509ExtendedTrustManager {
  /** What to do about an untrusted chain. */
  private static final String ADVICE =
      "If you trust that issuer, save its certificate to a file and name the file in SSL_CERT_FILE"
          + " or TrustedRoots.systemPlus(path). If it is an intermediate, have the server send it.";

  /** A refusal whose message names the issuer already. */
  public static final class UntrustedIssuer extends CertificateException {
    private static final long serialVersionUID = 1L;

    UntrustedIssuer(String message, Throwable cause) {
      super(message, cause);
    }
  }

  private interface Check {
    void run() throws CertificateException;
  }

  private final X509ExtendedTrustManager delegate;

  /** Wraps the manager that decides. */
  public ExplainingTrustManager(X509ExtendedTrustManager delegate) {
    this.delegate = delegate;
  }

  /** Returns whether a failure comes from a chain that leads to no trusted root. */
  public static boolean isUntrusted(@Nullable Throwable failure) {
    if (failure instanceof CertPathValidatorException invalid) {
      // A root that was reissued under its old name fails on the signature.
      return Set.of(PKIXReason.NO_TRUST_ANCHOR, BasicReason.INVALID_SIGNATURE)
          .contains(invalid.getReason());
    }
    return failure != null
        && (failure instanceof CertPathBuilderException || isUntrusted(failure.getCause()));
  }

  @Override
  public void checkServerTrusted(X509Certificate[] chain, String authType)
      throws CertificateException {
    explain(chain, () -> delegate.checkServerTrusted(chain, authType));
  }

  @Override
  public void checkServerTrusted(X509Certificate[] chain, String authType, Socket socket)
      throws CertificateException {
    explain(chain, () -> delegate.checkServerTrusted(chain, authType, socket));
  }

  @Override
  public void checkServerTrusted(X509Certificate[] chain, String authType, SSLEngine engine)
      throws CertificateException {
    explain(chain, () -> delegate.checkServerTrusted(chain, authType, engine));
  }

  @Override
  public void checkClientTrusted(X509Certificate[] chain, String authType)
      throws CertificateException {
    delegate.checkClientTrusted(chain, authType);
  }

  @Override
  public void checkClientTrusted(X509Certificate[] chain, String authType, Socket socket)
      throws CertificateException {
    delegate.checkClientTrusted(chain, authType, socket);
  }

  @Override
  public void checkClientTrusted(X509Certificate[] chain, String authType, SSLEngine engine)
      throws CertificateException {
    delegate.checkClientTrusted(chain, authType, engine);
  }

  @Override
  public X509Certificate[] getAcceptedIssuers() {
    return delegate.getAcceptedIssuers();
  }

  private static void explain(X509Certificate[] chain, Check check) throws CertificateException {
    try {
      check.run();
    } catch (CertificateException e) {
      if (!isUntrusted(e)) {
        throw e;
      }
      throw new UntrustedIssuer(
          "The certificate chain of \"%s\" ends at the issuer \"%s\", which is not trusted. %s"
              .formatted(
                  chain[0].getSubjectX500Principal(),
                  chain[chain.length - 1].getIssuerX500Principal(),
                  ADVICE),
          e);
    }
  }
}
