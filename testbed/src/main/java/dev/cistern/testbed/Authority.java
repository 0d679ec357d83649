package dev.cistern.testbed;

import static dev.cistern.testbed.ServerProcess.unchecked;

import java.io.StringWriter;
import java.math.BigInteger;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Date;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.bouncycastle.asn1.ASN1Encodable;
import org.bouncycastle.asn1.ASN1ObjectIdentifier;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x509.BasicConstraints;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.cert.jcajce.JcaX509CertificateConverter;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;
import org.bouncycastle.util.IPAddress;
import org.bouncycastle.util.io.pem.PemObject;
import org.bouncycastle.util.io.pem.PemWriter;
import org.jspecify.annotations.Nullable;

/** A certificate authority whose key lives only in this JVM. */
public final class Authority {
  private static final AtomicLong SERIALS = new AtomicLong();
  private static final Duration VALIDITY = Duration.ofDays(2);
  private static final Authority SHARED = new Authority("Cistern Test Root");

  private final X500Name name;
  private final KeyPair keys = newKeys();
  private final X509Certificate certificate;

  /** What a server sends after its own certificate: every issuer but the root. */
  private final List<X509Certificate> intermediates = new ArrayList<>();

  /** Makes a new root. */
  public Authority(String commonName) {
    this(commonName, null);
  }

  private Authority(String commonName, @Nullable Authority parent) {
    name = new X500Name("CN=" + commonName);
    certificate =
        (parent == null ? this : parent)
            .sign(
                name,
                keys,
                Instant.now().plus(VALIDITY),
                Extension.basicConstraints,
                new BasicConstraints(true));
    if (parent != null) {
      intermediates.add(certificate);
      intermediates.addAll(parent.intermediates);
    }
  }

  /** Returns the root that certifies the test bed's own servers. */
  public static Authority shared() {
    return SHARED;
  }

  /** Makes an authority that this one vouches for. */
  public Authority intermediate(String commonName) {
    return new Authority(commonName, this);
  }

  public X509Certificate certificate() {
    return certificate;
  }

  public String certificatePem() {
    return pem(certificate);
  }

  /** Certifies a new key for the given host names and IP addresses. */
  public Identity issue(String... hosts) {
    return issue(Instant.now().plus(VALIDITY), hosts);
  }

  /** Certifies a new key until {@code expiry}, which may have passed. */
  public Identity issue(Instant expiry, String... hosts) {
    KeyPair subject = newKeys();
    GeneralName[] names =
        Arrays.stream(hosts)
            .map(
                host ->
                    new GeneralName(
                        IPAddress.isValid(host) ? GeneralName.iPAddress : GeneralName.dNSName,
                        host))
            .toArray(GeneralName[]::new);
    List<X509Certificate> chain = new ArrayList<>(intermediates);
    chain.add(
        0,
        sign(
            new X500Name("CN=" + hosts[0]),
            subject,
            expiry,
            Extension.subjectAlternativeName,
            new GeneralNames(names)));
    return new Identity(subject.getPrivate(), List.copyOf(chain));
  }

  /** Returns a client's context that trusts this authority alone. */
  public SSLContext clientContext() {
    return unchecked(
        () -> {
          KeyStore store = emptyStore();
          store.setCertificateEntry("root", certificate);
          TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
          trust.init(store);
          SSLContext context = SSLContext.getInstance("TLS");
          context.init(null, trust.getTrustManagers(), null);
          return context;
        });
  }

  /** A server's key, and its certificate followed by those of any intermediate authorities. */
  public record Identity(PrivateKey key, List<X509Certificate> chain) {
    public String certificatePem() {
      return chain.stream().map(Authority::pem).collect(Collectors.joining());
    }

    public String keyPem() {
      return pem("PRIVATE KEY", key.getEncoded());
    }

    /** Returns a context that presents this identity. */
    public SSLContext serverContext() {
      return unchecked(
          () -> {
            char[] password = "in memory".toCharArray();
            KeyStore store = emptyStore();
            store.setKeyEntry("server", key, password, chain.toArray(X509Certificate[]::new));
            KeyManagerFactory managers = KeyManagerFactory.getInstance("SunX509");
            managers.init(store, password);
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(managers.getKeyManagers(), null, null);
            return context;
          });
    }
  }

  private X509Certificate sign(
      X500Name subject,
      KeyPair subjectKeys,
      Instant expiry,
      ASN1ObjectIdentifier extension,
      ASN1Encodable value) {
    return unchecked(
        () ->
            new JcaX509CertificateConverter()
                .getCertificate(
                    new JcaX509v3CertificateBuilder(
                            name,
                            BigInteger.valueOf(SERIALS.incrementAndGet()),
                            Date.from(expiry.minus(Duration.ofDays(365))),
                            Date.from(expiry),
                            subject,
                            subjectKeys.getPublic())
                        .addExtension(extension, false, value)
                        .build(
                            new JcaContentSignerBuilder("SHA256withECDSA")
                                .build(keys.getPrivate()))));
  }

  private static KeyPair newKeys() {
    KeyPairGenerator generator = unchecked(() -> KeyPairGenerator.getInstance("EC"));
    generator.initialize(256);
    return generator.generateKeyPair();
  }

  private static KeyStore emptyStore() throws Exception {
    KeyStore store = KeyStore.getInstance("JKS");
    store.load(null, null);
    return store;
  }

  private static String pem(X509Certificate certificate) {
    return pem("CERTIFICATE", unchecked(certificate::getEncoded));
  }

  private static String pem(String type, byte[] der) {
    return unchecked(
        () -> {
          StringWriter text = new StringWriter();
          try (PemWriter writer = new PemWriter(text)) {
            writer.writeObject(new PemObject(type, der));
          }
          return text.toString();
        });
  }
}
