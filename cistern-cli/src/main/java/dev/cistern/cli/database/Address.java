package dev.cistern.cli.database;

import dev.cistern.cli.Failure;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A JDBC URL and a login. It knows which parts of them are secret. */
public record Address(String url, @Nullable String user, @Nullable String password) {
  private static final Pattern SECRET =
      Pattern.compile("(?i)(?:password|pwd|secret|token)\\w*=([^&;]+)|[:/]([^:/?;]+)@");

  /** Accepts a JDBC URL, or the {@code postgres://user:password@host/name} of other tools. */
  static Address parse(String text) {
    String url = text.strip();
    if (url.startsWith("jdbc:")) {
      return new Address(url, null, null);
    }
    try {
      URI uri = new URI(url);
      String driver =
          switch (String.valueOf(uri.getScheme()).toLowerCase(Locale.ROOT)) {
            case "postgres", "postgresql" -> "postgresql";
            case "mariadb", "mysql" -> "mariadb";
            default -> "";
          };
      if (!driver.isEmpty() && uri.getHost() != null) {
        String[] login = Objects.requireNonNullElse(uri.getUserInfo(), "").split(":", 2);
        return new Address(
            "jdbc:" + driver + url.substring(url.indexOf(':')).replaceFirst("//[^/]*@", "//"),
            login[0].isEmpty() ? null : login[0],
            login.length == 2 ? login[1] : null);
      }
    } catch (URISyntaxException notAUrl) {
      // Its message quotes the URL, so the one below stands in for it.
    }
    throw new Failure(
        "--url is not a database URL. Write it like jdbc:postgresql://host:5432/name.");
  }

  /** Returns the word after {@code jdbc:}. */
  public String scheme() {
    return url.split("[:/?;@]", 3)[1];
  }

  /** Returns the text without this address's secrets. */
  public String mask(String text) {
    List<String> secrets = new ArrayList<>();
    SECRET
        .matcher(url)
        .results()
        .forEach(found -> secrets.add(Objects.requireNonNullElse(found.group(1), found.group(2))));
    if (password != null && !password.isEmpty()) {
      secrets.add(password);
    }
    String masked = text.replace(url, toString());
    for (String secret : secrets) {
      masked = masked.replaceAll("(?<!\\w)" + Pattern.quote(secret) + "(?!\\w)", "***");
    }
    return masked;
  }

  /** Returns the URL without its login and parameters. */
  @Override
  public String toString() {
    return url.replaceFirst("(?<=//)[^/=]*@|(?<=:)[^:/]+/[^:/?;]*(?=@)", "")
        .replaceFirst("(?is)[?;(].*|:\\w*password=.*", "");
  }
}
