package dev.cistern.http;

import dev.cistern.http.internal.tls.CertificateFiles;
import dev.cistern.http.internal.tls.ExplainingTrustManager;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.net.ssl.KeyManager;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509ExtendedTrustManager;
import org.jspecify.annotations.Nullable;

/**
 * Adds roots, such as a company's own, to those that the JVM trusts. The result serves any client.
 *
 * <p>It trusts the JVM's roots (those of {@code javax.net.ssl.trustStore} if that is set), those
 * that {@code SSL_CERT_FILE} and {@code SSL_CERT_DIR} name, and those given. A path is a PEM
 * bundle, a DER or PKCS#7 file, or a folder of them; comments and keys in a bundle are passed over.
 */
public final class TrustedRoots {
  private static volatile @Nullable SSLContext processContext;

  private TrustedRoots() {}

  /**
   * Returns a context that trusts the system's roots and these. Like the JVM's default context, it
   * offers the client certificate in {@code javax.net.ssl.keyStore}.
   *
   * @throws IllegalArgumentException with the path, if one is missing or holds no certificate
   */
  public static SSLContext systemPlus(Path... roots) {
    TrustManager[] trust = {trustManager(roots)};
    try {
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(systemKeys(), trust, null);
      return context;
    } catch (GeneralSecurityException | IOException e) {
      throw new IllegalStateException("TLS cannot be set up. Check -Djavax.net.ssl.keyStore.", e);
    }
  }

  /**
   * Returns the trust manager of {@link #systemPlus}, for clients that ask for one and for contexts
   * with keys of their own.
   *
   * @throws IllegalArgumentException with the path, if one is missing or holds no certificate
   */
  public static X509ExtendedTrustManager trustManager(Path... roots) {
    return trustManager(System.getenv(), roots);
  }

  static X509ExtendedTrustManager trustManager(Map<String, String> env, Path... paths) {
    Set<Certificate> roots = CertificateFiles.read(env, paths);
    try {
      X509ExtendedTrustManager system = trusting(null);
      if (roots.isEmpty()) {
        return new ExplainingTrustManager(system);
      }
      roots.addAll(List.of(system.getAcceptedIssuers()));
      KeyStore store = KeyStore.getInstance("JKS");
      store.load(null, null);
      for (Certificate root : roots) {
        store.setCertificateEntry("root-" + store.size(), root);
      }
      return new ExplainingTrustManager(trusting(store));
    } catch (GeneralSecurityException | IOException e) {
      throw new IllegalStateException(
          "The JVM's roots cannot be read. Check -Djavax.net.ssl.trustStore and its password.", e);
    }
  }

  /** Returns a client's default: the application's own if it set one, else the system's roots. */
  static SSLContext defaultContext() {
    try {
      SSLContext jvm = SSLContext.getDefault();
      if (!jvm.getProtocol().equals("Default")) {
        return jvm;
      }
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("TLS cannot be set up. Check -Djavax.net.ssl.*.", e);
    }
    SSLContext context = processContext;
    if (context == null) {
      context = systemPlus();
      processContext = context;
    }
    return context;
  }

  private static X509ExtendedTrustManager trusting(@Nullable KeyStore roots)
      throws GeneralSecurityException {
    TrustManagerFactory factory =
        TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
    factory.init(roots);
    return (X509ExtendedTrustManager) factory.getTrustManagers()[0];
  }

  /** Only the JVM's default context reads these properties, and it does not share its keys. */
  private static KeyManager @Nullable [] systemKeys() throws GeneralSecurityException, IOException {
    String file = System.getProperty("javax.net.ssl.keyStore", "");
    if (file.isEmpty()) {
      return null;
    }
    String type = System.getProperty("javax.net.ssl.keyStoreType", KeyStore.getDefaultType());
    String provider = System.getProperty("javax.net.ssl.keyStoreProvider", "");
    String secret = System.getProperty("javax.net.ssl.keyStorePassword", "");
    char[] password = secret.isEmpty() ? null : secret.toCharArray();
    KeyStore store =
        provider.isEmpty() ? KeyStore.getInstance(type) : KeyStore.getInstance(type, provider);
    try (InputStream in = file.equals("NONE") ? null : Files.newInputStream(Path.of(file))) {
      store.load(in, password);
    }
    KeyManagerFactory factory =
        KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
    factory.init(store, type.equals("PKCS11") ? null : password);
    return factory.getKeyManagers();
  }
}
