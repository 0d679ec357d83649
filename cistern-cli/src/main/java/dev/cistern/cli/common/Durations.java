package dev.cistern.cli.common;

import java.math.BigDecimal;
import java.math.MathContext;
import java.time.Duration;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Lengths of time as people type and read them. */
public final class Durations {
  private static final Pattern FORM = Pattern.compile("(\\d{1,12}(?:\\.\\d{1,9})?) *([a-z]+)");
  private static final BigDecimal LONGEST = BigDecimal.valueOf(TimeUnit.DAYS.toNanos(366));

  private Durations() {}

  /** Parses a positive time. It needs a unit, since tools disagree on what a bare number means. */
  public static Duration parse(String text) {
    Matcher form = FORM.matcher(text.strip().toLowerCase(Locale.ROOT));
    TimeUnit unit =
        switch (form.matches() ? form.group(2) : "") {
          case "us" -> TimeUnit.MICROSECONDS;
          case "ms" -> TimeUnit.MILLISECONDS;
          case "s", "sec", "second", "seconds" -> TimeUnit.SECONDS;
          case "m", "min", "minute", "minutes" -> TimeUnit.MINUTES;
          case "h", "hour", "hours" -> TimeUnit.HOURS;
          case "d", "day", "days" -> TimeUnit.DAYS;
          default ->
              throw new TypeConversionException(
                  "'" + text + "' is not a time with a unit. Write it like 50ms, 1.5s, 10m or 8h.");
        };
    BigDecimal nanos = new BigDecimal(form.group(1)).multiply(BigDecimal.valueOf(unit.toNanos(1)));
    if (nanos.compareTo(BigDecimal.ONE) < 0 || nanos.compareTo(LONGEST) > 0) {
      throw new TypeConversionException("'" + text + "' must be above zero and at most a year.");
    }
    return Duration.ofNanos(nanos.longValue());
  }

  /** Returns the time to three digits, in the unit that suits it. */
  public static String format(Duration time) {
    double seconds = time.toNanos() / 1e9;
    if (seconds < 1) {
      return digits(seconds * 1000) + " ms";
    }
    if (seconds < 120) {
      return digits(seconds) + " s";
    }
    return seconds < 7200 ? digits(seconds / 60) + " min" : digits(seconds / 3600) + " h";
  }

  /** Returns the number to three significant digits. */
  public static String digits(double number) {
    return BigDecimal.valueOf(number)
        .round(new MathContext(3))
        .stripTrailingZeros()
        .toPlainString();
  }

  /** For an option that says how long the tool itself runs, where a bare number means seconds. */
  public static final class Seconds implements ITypeConverter<Duration> {
    @Override
    public Duration convert(String text) {
      return parse(text.matches("[\\d.]+") ? text + "s" : text);
    }
  }
}
