package dev.cistern.cli.database;

import dev.cistern.cli.common.Failure;
import dev.cistern.cli.common.Redaction;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A JDBC URL and a login. It knows which parts of them are secret. */
public record Address(String url, @Nullable String user, @Nullable String password) {
  private static final Pattern SERVER_URL =
      Pattern.compile(
          "(?is)(?<jdbc>jdbc:)?(?<scheme>postgres|postgresql|mariadb|mysql)://"
              + "(?<place>.*?)(?<parameters>\\?[\\w.-]+=.*)?");

  /**
   * People paste passwords without escaping them, so a login lasts to the last "@". Ending it early
   * would take the rest for a host, and show it. After a port, an "@" is in the database's name.
   */
  private static final Pattern LOGIN =
      Pattern.compile("(?s)(?<user>[^:/?\\[(]*)(?::(?!\\d{1,5}[/,])(?<password>.*))?@");

  /** Accepts a JDBC URL, or the {@code postgres://user:password@host/name} of other tools. */
  static Address parse(String text) {
    String url = text.strip();
    Matcher parts = SERVER_URL.matcher(url);
    if (!parts.matches()) {
      if (url.startsWith("jdbc:")) {
        return new Address(url, null, null);
      }
      throw new Failure(
          "--url is not a database URL. Write it like jdbc:postgresql://host:5432/name.");
    }
    String place = parts.group("place");
    String user = null;
    String password = null;
    Matcher login = LOGIN.matcher(place);
    if (login.lookingAt()) {
      user = login.group("user").isEmpty() ? null : decode(login.group("user"));
      password = login.group("password") == null ? null : decode(login.group("password"));
      place = place.substring(login.end());
    }
    String driver = parts.group("scheme").toLowerCase(Locale.ROOT);
    if (parts.group("jdbc") == null) {
      driver = driver.startsWith("postgres") ? "postgresql" : "mariadb";
      place += place.contains("/") ? "" : "/";
    }
    String parameters = Objects.requireNonNullElse(parts.group("parameters"), "");
    return new Address("jdbc:" + driver + "://" + place + parameters, user, password);
  }

  /** A plus sign, and a percent sign that starts no escape, stand for themselves. */
  private static String decode(String text) {
    return URLDecoder.decode(
        text.replaceAll("%(?!\\p{XDigit}{2})", "%25").replace("+", "%2B"), StandardCharsets.UTF_8);
  }

  /** Returns the word after {@code jdbc:}. */
  public String scheme() {
    return url.split("[:/?;@]", 3)[1];
  }

  /** Returns the text without this address's secrets. */
  public String mask(String text) {
    return Redaction.of(
        text.replace(url, toString()),
        Stream.concat(Redaction.secretsOf(url), Stream.ofNullable(password))
            .flatMap(secret -> Stream.of(secret, decode(secret)))
            .toList());
  }

  /** Returns the URL without its login and parameters. */
  @Override
  public String toString() {
    return Redaction.ofUrls(url)
        .replaceFirst("(?<=//)[^/=]*@|(?<=:)[^:/]+/[^:/?;]*(?=@)", "")
        .replaceFirst("(?is)[?;(].*|:\\w*password=.*", "");
  }
}
