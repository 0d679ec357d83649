package dev.cistern.http.internal.tls;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayInputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Reads certificates from files as people save them. Errors name the path and never the content.
 */
public final class CertificateFiles {
  /** The variable that names a bundle. */
  public static final String FILE_VARIABLE = "SSL_CERT_FILE";

  /** The variable that names folders of certificates. */
  public static final String FOLDER_VARIABLE = "SSL_CERT_DIR";

  /** Some seventy times the size of all public roots together. */
  private static final int MAX_BYTES = 16 << 20;

  private static final Pattern BEGIN =
      Pattern.compile("-----BEGIN ((?:TRUSTED |X509 )?CERTIFICATE|PKCS7)-----");
  private static final Pattern COMMENT =
      Pattern.compile("(?<![^\\r\\n])(?:\\xEF\\xBB\\xBF)?[ \\t]*+#[^\\r\\n]*+");
  private static final Pattern BLANKS = Pattern.compile("\\s+");

  private CertificateFiles() {}

  /**
   * Reads the given files and folders, and those that the environment names.
   *
   * @throws IllegalArgumentException if one is missing or has no certificate
   */
  public static Set<Certificate> read(Map<String, String> env, Path... paths) {
    Set<Certificate> roots = new LinkedHashSet<>();
    for (Path path : paths) {
      roots.addAll(read("The trusted root", path));
    }
    String file = env.getOrDefault(FILE_VARIABLE, "").strip();
    if (!file.isEmpty()) {
      roots.addAll(read(FILE_VARIABLE, Path.of(file)));
    }
    for (String folder : env.getOrDefault(FOLDER_VARIABLE, "").split(File.pathSeparator, -1)) {
      if (!folder.isBlank()) {
        roots.addAll(read(FOLDER_VARIABLE, Path.of(folder.strip())));
      }
    }
    return roots;
  }

  private static List<Certificate> read(String setting, Path path) {
    String subject = setting + " " + path.toAbsolutePath();
    try {
      List<Certificate> found = Files.isDirectory(path) ? folder(path) : file(path);
      if (found.isEmpty()) {
        throw new CertificateException("it is empty");
      }
      return found;
    } catch (NoSuchFileException e) {
      throw new IllegalArgumentException(subject + " does not exist. Correct the path.", e);
    } catch (IOException e) {
      throw new IllegalArgumentException(subject + " cannot be read: " + e, e);
    } catch (CertificateException e) {
      throw new IllegalArgumentException(
          "%s has no usable certificate: %s. Save the certificate as PEM (ASCII or UTF-8) or DER."
              .formatted(subject, e.getMessage()),
          e);
    }
  }

  private static List<Certificate> folder(Path folder) throws IOException {
    List<Certificate> found = new ArrayList<>();
    Set<Path> seen = new LinkedHashSet<>();
    try (Stream<Path> entries = Files.list(folder)) {
      for (Path entry : entries.filter(Files::isRegularFile).toList()) {
        try {
          // OpenSSL's folders hold each certificate under two names.
          if (seen.add(entry.toRealPath())) {
            found.addAll(file(entry));
          }
        } catch (IOException | CertificateException other) {
          // Such folders also hold keys, revocation lists and notes.
        }
      }
    }
    return found;
  }

  private static List<Certificate> file(Path file) throws IOException, CertificateException {
    byte[] bytes;
    try (InputStream in = Files.newInputStream(file)) {
      bytes = in.readNBytes(MAX_BYTES + 1);
    }
    if (bytes.length > MAX_BYTES) {
      throw new CertificateException("it is larger than the limit of 16 MiB");
    }
    // The JDK's own PEM reader trips over keys, some comments and a byte order mark.
    String text = COMMENT.matcher(new String(bytes, ISO_8859_1)).replaceAll("");
    List<Certificate> found = new ArrayList<>();
    Matcher begin = BEGIN.matcher(text);
    for (int block = 1; begin.find(); block++) {
      int end = text.indexOf("-----END " + begin.group(1), begin.end());
      try {
        if (end < 0) {
          throw new CertificateException("no END line");
        }
        String base64 = BLANKS.matcher(text.substring(begin.end(), end)).replaceAll("");
        byte[] der = Base64.getDecoder().decode(base64);
        if (begin.group(1).equals("PKCS7")) {
          found.addAll(decode(der));
        } else {
          // One only: OpenSSL's trust settings may follow it.
          found.add(factory().generateCertificate(new ByteArrayInputStream(der)));
        }
      } catch (CertificateException | IllegalArgumentException e) {
        throw new CertificateException("PEM block " + block + " is cut short or damaged", e);
      }
    }
    if (found.isEmpty() && !text.isBlank()) {
      try {
        found.addAll(decode(bytes));
      } catch (CertificateException e) {
        throw new CertificateException("it has no BEGIN CERTIFICATE line and is not DER", e);
      }
    }
    return found;
  }

  private static Collection<? extends Certificate> decode(byte[] der) throws CertificateException {
    return factory().generateCertificates(new ByteArrayInputStream(der));
  }

  private static CertificateFactory factory() throws CertificateException {
    return CertificateFactory.getInstance("X.509");
  }
}
