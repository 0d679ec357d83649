package dev.cistern.jdbc.internal.config;

import java.util.Collection;
import java.util.Comparator;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;

/** Matches names as people type them. */
final class NameMatcher {
  private static final Pattern IGNORED = Pattern.compile("[-_\\s\\h\\uFEFF]");
  private static final int LONGEST_QUOTED = 80;

  /** No name is as long, and the JDK takes quadratic time to change the case of some letters. */
  private static final int LONGEST_NAME = 256;

  private NameMatcher() {}

  /** Returns one form for {@code maxLifetime}, {@code max-lifetime} and {@code MAX_LIFETIME}. */
  static String fold(String name) {
    return cut(IGNORED.matcher(name).replaceAll(""), LONGEST_NAME).toLowerCase(Locale.ROOT);
  }

  /** Returns a user's text fit for a message: short, on one line, and with no password. */
  static String quotable(String text) {
    return quotable(text, LONGEST_QUOTED);
  }

  /** Does the same for a class's name, of which the end matters. */
  static String quotableClass(String name) {
    return quotable(name, LONGEST_NAME);
  }

  private static String quotable(String text, int longest) {
    return cut(Secrets.maskUrl(text), longest).replaceAll("\\p{Cntrl}", "?");
  }

  private static String cut(String text, int longest) {
    return text.length() > longest ? text.substring(0, longest) + "..." : text;
  }

  /** Returns the known name that was most likely meant, if any is close. */
  static Optional<String> nearest(String name, Collection<String> known) {
    String typed = fold(quotable(name.substring(name.lastIndexOf('.') + 1)));
    return known.stream()
        .filter(candidate -> isClose(typed, fold(candidate)))
        .min(
            Comparator.comparingInt((String candidate) -> distance(typed, fold(candidate)))
                .thenComparing(Comparator.naturalOrder()));
  }

  private static boolean isClose(String typed, String candidate) {
    return (typed.length() >= 4 && candidate.startsWith(typed))
        || distance(typed, candidate) * 5 <= Math.max(typed.length(), candidate.length()) * 2;
  }

  /** Returns how many characters must be added, dropped or changed to make one from the other. */
  private static int distance(String from, String to) {
    int[] row = new int[to.length() + 1];
    for (int j = 0; j < row.length; j++) {
      row[j] = j;
    }
    for (int i = 1; i <= from.length(); i++) {
      int diagonal = row[0];
      row[0] = i;
      for (int j = 1; j < row.length; j++) {
        int changed = diagonal + (from.charAt(i - 1) == to.charAt(j - 1) ? 0 : 1);
        diagonal = row[j];
        row[j] = Math.min(changed, Math.min(row[j], row[j - 1]) + 1);
      }
    }
    return row[to.length()];
  }
}
