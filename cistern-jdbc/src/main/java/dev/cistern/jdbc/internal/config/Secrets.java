package dev.cistern.jdbc.internal.config;

import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.sql.SQLException;
import java.util.BitSet;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Keeps passwords and tokens out of messages.
 *
 * <p>A URL that reaches a message is often one that no driver could parse, because its password
 * holds a separator. So where the end of a secret is in doubt, more is hidden rather than less.
 */
public final class Secrets {
  static final String MASK = "****";

  private static final Pattern SECRET_NAME =
      Pattern.compile("(?i)pass|pwd|secret|token|credential|key(?:$|\\W)|signature");
  private static final Pattern PARAMETER = Pattern.compile("(?<![\\w.-])([\\w.-]++)\\s*+=");
  private static final Pattern NEXT_IN_QUERY = Pattern.compile("&[\\w.-]++=");
  private static final Pattern NEXT_IN_LIST = Pattern.compile(";[\\w. -]++=");
  private static final Pattern USER = Pattern.compile("://[^:/?;\\[(]*+:");
  private static final Pattern ORACLE_USER = Pattern.compile("(?i)jdbc:oracle:\\w+:[^/@]*+/");

  /** Past this product of a message's length and the secrets', the whole message is hidden. */
  private static final long LONGEST_SEARCH = 1L << 28;

  private final Set<String> values = new HashSet<>();

  private Secrets() {}

  /** Returns the URL with its passwords and tokens hidden. */
  public static String maskUrl(String url) {
    return hide(url, locate(url));
  }

  /** Returns the message without the URL's secrets and the others, or pieces of the former. */
  public static String maskIn(String message, String url, Collection<String> others) {
    return in(url, Map.of()).and(others).hideIn(message);
  }

  static boolean isSecret(String name) {
    return SECRET_NAME.matcher(name).find();
  }

  /** Returns the secrets in a URL and in driver properties. */
  public static Secrets in(@Nullable String url, Map<String, Object> properties) {
    Secrets secrets = new Secrets();
    if (url != null) {
      secrets.addFromUrl(url);
    }
    properties.forEach(
        (name, value) -> {
          if (isSecret(name)) {
            secrets.values.add(value.toString());
          } else if (name.equalsIgnoreCase("url")) {
            secrets.addFromUrl(value.toString());
          }
        });
    // Hiding the user's name in "login failed for ..." would give away a password equal to it.
    secrets.values.remove(String.valueOf(properties.get("user")));
    return secrets;
  }

  public Secrets and(Collection<String> more) {
    values.addAll(more);
    return this;
  }

  private void addFromUrl(String url) {
    BitSet hidden = locate(url);
    for (int from = hidden.nextSetBit(0); from >= 0; ) {
      int to = hidden.nextClearBit(from);
      String secret = url.substring(from, to);
      values.add(secret);
      // A driver that splits the URL in the wrong place quotes a piece of the password.
      Pattern.compile("[:/?&;@,#=]")
          .splitAsStream(secret)
          .filter(piece -> piece.length() > 2)
          .forEach(values::add);
      values.add(
          URLDecoder.decode(
              secret.replaceAll("%(?!\\p{XDigit}{2})", "%25"), StandardCharsets.UTF_8));
      from = hidden.nextSetBit(to);
    }
  }

  /** Returns the failure as an {@link SQLException}; a copy if it must be rid of a secret. */
  public SQLException scrub(Exception failure) {
    SQLException reported =
        failure instanceof SQLException sql
            ? sql
            : new SQLException(
                failure instanceof IllegalArgumentException
                    ? failure.getMessage()
                    : failure.toString(),
                "08001",
                failure);
    if (!leaks(reported, Collections.newSetFromMap(new IdentityHashMap<>()))) {
      return reported;
    }
    SQLException copy =
        new SQLException(
            hideIn(String.valueOf(reported.getMessage())),
            reported.getSQLState(),
            reported.getErrorCode());
    copy.setStackTrace(reported.getStackTrace());
    Throwable last = copy;
    Set<Throwable> seen = Collections.newSetFromMap(new IdentityHashMap<>());
    for (Throwable cause = reported.getCause();
        cause != null && seen.add(cause);
        cause = cause.getCause()) {
      Exception hidden = new Exception(hideIn(cause.toString()));
      hidden.setStackTrace(cause.getStackTrace());
      last.initCause(hidden);
      last = hidden;
    }
    return copy;
  }

  private boolean leaks(@Nullable Throwable failure, Set<Throwable> seen) {
    if (failure == null || !seen.add(failure)) {
      return false;
    }
    String message = String.valueOf(failure.getMessage());
    boolean found = !hideIn(message).equals(message) || leaks(failure.getCause(), seen);
    for (Throwable suppressed : failure.getSuppressed()) {
      found |= leaks(suppressed, seen);
    }
    return found || (failure instanceof SQLException sql && leaks(sql.getNextException(), seen));
  }

  private String hideIn(String message) {
    List<String> fitting = values.stream().filter(v -> v.length() <= message.length()).toList();
    if (fitting.stream().mapToLong(String::length).sum() * message.length() > LONGEST_SEARCH) {
      return MASK;
    }
    BitSet hidden = new BitSet();
    for (String value : fitting) {
      // A short secret such as "sa" is hidden only as a word, or it would shred the message.
      String quoted = Pattern.quote(value);
      String pattern = value.length() < 6 ? "(?<!\\p{Alnum})" + quoted + "(?!\\p{Alnum})" : quoted;
      Pattern.compile(pattern)
          .matcher(message)
          .results()
          .forEach(m -> hidden.set(m.start(), m.end()));
    }
    return hide(message, hidden);
  }

  private static String hide(String text, BitSet hidden) {
    StringBuilder shown = new StringBuilder();
    int at = 0;
    for (int from = hidden.nextSetBit(0); from >= 0; from = hidden.nextSetBit(at)) {
      shown.append(text, at, from).append(MASK);
      at = hidden.nextClearBit(from);
    }
    return shown.append(text, at, text.length()).toString();
  }

  private static BitSet locate(String url) {
    BitSet hidden = new BitSet();
    Matcher parameter = PARAMETER.matcher(url);
    int at = 0;
    while (parameter.find(at)) {
      at = parameter.end();
      if (isSecret(parameter.group(1))) {
        int end = endOfValue(url, parameter.start(), at);
        hidden.set(at, end);
        at = end;
      }
    }
    locateBeforeHost(url, hidden);
    return hidden;
  }

  /** A value ends where the next parameter plainly begins: at a separator, a name and "=". */
  private static int endOfValue(String url, int name, int value) {
    int from = value;
    if (url.startsWith("{", from)) {
      do {
        from = url.indexOf('}', from) + 1;
      } while (from > 0 && url.startsWith("}", from++));
      from--;
    } else if (url.startsWith("\"", from) || url.startsWith("'", from)) {
      from = url.indexOf(url.charAt(from), from + 1);
    }
    if (from < 0) {
      return url.length();
    }
    boolean inQuery = name > 0 && "?&".indexOf(url.charAt(name - 1)) >= 0;
    Matcher next = (inQuery ? NEXT_IN_QUERY : NEXT_IN_LIST).matcher(url);
    return next.find(from) ? next.start() : url.length();
  }

  /** Finds the password in {@code //user:password@host} and in Oracle's {@code user/password@}. */
  private static void locateBeforeHost(String url, BitSet hidden) {
    int end = url.lastIndexOf('@');
    Matcher oracle = ORACLE_USER.matcher(url);
    Matcher user = USER.matcher(url);
    int start = oracle.lookingAt() ? oracle.end() : user.find() ? user.end() : end;
    if (start < end && !isPortBeforeParameters(url.substring(start, end))) {
      hidden.set(start, end);
    }
  }

  /** Tells the "@" of {@code host:5432/db?user=me@example} from the one that ends a password. */
  private static boolean isPortBeforeParameters(String text) {
    return text.matches("(?s)\\d{2,5}[/;,?][^@=]*+=.*");
  }
}
