package dev.cistern.cli.common;

import java.util.BitSet;
import java.util.Collection;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Hides the secrets of JDBC URLs. Where the end of one is in doubt, it hides more. */
public final class Redaction {
  private static final String NAME = "(?:pass|pwd|secret|token|credential|key|signature)[\\w.-]*+";

  /** In each, group 1 is the secret. A value lasts until the next parameter plainly begins. */
  private static final List<Pattern> SECRETS =
      Stream.of(
              "[?&][\\w.-]*?" + NAME + "=(.*?)(?=&[\\w.-]+=|\\z)",
              "(?<![?&\\w.-])[\\w.-]*?"
                  + NAME
                  + "\\s*=((?:\\{.*}|\".*\"|'.*')?.*?)(?=;[\\w. -]+=|\\z)",
              "://[^:/?;\\[(]*:(?!\\d{2,5}[/;,?][^@=]*=)(.*)@",
              "jdbc:oracle:\\w+:[^/@]*/(.*)@")
          .map(regex -> Pattern.compile(regex, Pattern.CASE_INSENSITIVE | Pattern.DOTALL))
          .toList();

  private Redaction() {}

  /** Returns the text without the secrets of the URLs in it. */
  public static String ofUrls(String text) {
    return hide(text, secretsIn(text));
  }

  /** Returns the URL's secrets, and their pieces, which a driver that misparses it may quote. */
  public static Stream<String> secretsOf(String url) {
    return secretsIn(url)
        .map(match -> match.group(1))
        .flatMap(
            secret ->
                Stream.concat(
                    Stream.of(secret),
                    Stream.of(secret.split("[:/?&;@,#={}]")).filter(piece -> piece.length() > 2)));
  }

  /** Returns the text without these values. A short one is hidden only as a whole word. */
  public static String of(String text, Collection<String> values) {
    return hide(
        text,
        values.stream()
            .map(
                v ->
                    (v.length() < 6 ? "(?<!\\p{Alnum})(%s)(?!\\p{Alnum})" : "(%s)")
                        .formatted(Pattern.quote(v)))
            .flatMap(regex -> Pattern.compile(regex).matcher(text).results()));
  }

  private static Stream<MatchResult> secretsIn(String text) {
    return SECRETS.stream().flatMap(pattern -> pattern.matcher(text).results());
  }

  private static String hide(String text, Stream<MatchResult> matches) {
    BitSet hidden = new BitSet();
    matches.forEach(match -> hidden.set(match.start(1), match.end(1)));
    StringBuilder shown = new StringBuilder(text);
    for (int end = hidden.length(); end > 0; ) {
      int start = hidden.previousClearBit(end - 1) + 1;
      shown.replace(start, end, "****");
      end = hidden.previousSetBit(start - 1) + 1;
    }
    return shown.toString();
  }
}
