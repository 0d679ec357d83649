package dev.cistern.jdbc.internal.config;

import java.lang.invoke.MethodType;
import java.time.Duration;
import java.util.Arrays;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Turns the text of a properties file into a setter's argument. */
final class ValueParser {
  private static final Logger log = LoggerFactory.getLogger(ValueParser.class);
  private static final Set<String> QUESTIONED = ConcurrentHashMap.newKeySet();
  private static final Set<String> FLAGS_THAT_HIKARI_LACKS =
      Set.of("earlyRelease", "failFast", "fairShares", "strictPooler", "requestBoundaries");
  private static final Pattern TIME = Pattern.compile("([-+]?\\d+)\\s*(?i)(ms|s|m|h|d)?");
  private static final Map<String, Long> MILLIS =
      Map.of("ms", 1L, "s", 1_000L, "m", 60_000L, "h", 3_600_000L, "d", 86_400_000L);

  private ValueParser() {}

  static Object convert(String setting, Object value, Class<?> parameter) {
    Class<?> type = MethodType.methodType(parameter).wrap().returnType();
    if (type.isInstance(value)) {
      return value;
    }
    if (type == Long.class && value instanceof Duration duration) {
      return parse(setting, duration.toString(), "a shorter time", duration::toMillis);
    }
    String raw = value.toString();
    String text = raw.strip();
    if (type == String.class) {
      return raw;
    } else if (type == char[].class) {
      return raw.toCharArray();
    } else if (type == String[].class) {
      return split(text);
    } else if (type == int[].class) {
      return parse(setting, text, "whole numbers with commas between", () -> numbers(text));
    } else if (type == Integer.class) {
      return parse(setting, text, "a whole number", () -> Integer.valueOf(text));
    } else if (type == Short.class) {
      return parse(setting, text, "a whole number", () -> Short.valueOf(text));
    } else if (type == Long.class) {
      return parse(setting, text, "milliseconds, or a time such as 30s or 10m", () -> millis(text));
    } else if (type == Boolean.class) {
      return parse(setting, text, "true or false", () -> truth(setting, text));
    } else if (type.isEnum()) {
      Object[] constants = type.getEnumConstants();
      return parse(
          setting, text, "one of " + Arrays.toString(constants), () -> choose(text, constants));
    }
    return Instantiator.instantiate(setting, text, type);
  }

  private static Object parse(String setting, String text, String advice, Supplier<Object> parser) {
    try {
      return parser.get();
    } catch (IllegalArgumentException | ArithmeticException malformed) {
      throw new IllegalArgumentException(
          "%s is \"%s\". Use %s.".formatted(setting, shown(setting, text), advice));
    }
  }

  private static long millis(String text) {
    Matcher time = TIME.matcher(text);
    if (!time.matches()) {
      throw new IllegalArgumentException();
    }
    long unit =
        time.group(2) == null ? 1 : MILLIS.getOrDefault(time.group(2).toLowerCase(Locale.ROOT), 1L);
    return Math.multiplyExact(Long.parseLong(time.group(1)), unit);
  }

  /** HikariCP reads anything but "true" as false, and what ran on that must run alike here. */
  private static boolean truth(String setting, String text) {
    if (!text.matches("(?i)true|false|no|off|0")) {
      if (FLAGS_THAT_HIKARI_LACKS.contains(setting)) {
        throw new IllegalArgumentException();
      }
      // A driver's data source may be configured anew for each connect.
      if (QUESTIONED.add(setting + "=" + shown(setting, text))) {
        log.warn(
            "{} is \"{}\", which is read as false, as HikariCP reads it. Write true or false.",
            setting,
            shown(setting, text));
      }
    }
    return text.matches("(?i)true");
  }

  private static String shown(String setting, String text) {
    return Secrets.isSecret(setting) ? Secrets.MASK : NameMatcher.quotable(text);
  }

  private static Object choose(String text, Object[] constants) {
    return Arrays.stream(constants)
        .filter(constant -> NameMatcher.fold(constant.toString()).equals(NameMatcher.fold(text)))
        .findAny()
        .orElseThrow(IllegalArgumentException::new);
  }

  private static int[] numbers(String text) {
    return Arrays.stream(split(text)).mapToInt(Integer::parseInt).toArray();
  }

  private static String[] split(String text) {
    return text.isEmpty()
        ? new String[0]
        : Arrays.stream(text.split("(?<!\\\\),", -1))
            .map(item -> item.strip().replaceAll("\\\\(.)", "$1"))
            .toArray(String[]::new);
  }
}
