package dev.cistern.jdbc.internal.config;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Applies {@link Properties} in HikariCP's format to a data source. */
public final class PropertiesLoader {
  /** What to do about a setting for HikariCP's metrics. */
  public static final String USE_MICROMETER =
      "Add cistern-micrometer and bind CisternMetrics to your registry, or use addListener.";

  private static final String DRIVER_PREFIX = "dataSource.";

  /** As a Reader gives it, and as an InputStream does. */
  private static final String BYTE_ORDER_MARK = "^(\uFEFF|\u00EF\u00BB\u00BF)";

  private static final Map<String, String> REPLACED =
      Map.of(
          "metricstrackerfactory",
          USE_MICROMETER,
          "exceptionoverride",
          "Implement dev.cistern.jdbc.EvictionRule, and set evictionRule.");

  private PropertiesLoader() {}

  /** Reads a file, or else a resource on the class path, in ISO 8859-1 as HikariCP does. */
  public static Properties read(String name) {
    try (InputStream in = open(name)) {
      if (in == null) {
        throw new IllegalArgumentException(
            "The settings file \"%s\" is neither a file nor on the class path."
                .formatted(NameMatcher.quotable(name)));
      }
      return parse(name, in);
    } catch (IOException e) {
      throw new IllegalArgumentException(
          "The settings file \"%s\" cannot be read.".formatted(NameMatcher.quotable(name)), e);
    }
  }

  private static Properties parse(String name, InputStream in) throws IOException {
    Properties properties = new Properties();
    try {
      properties.load(in);
    } catch (IllegalArgumentException malformed) {
      throw new IllegalArgumentException(
          "The settings file \"%s\" has a \\u without four hexadecimal digits. Write each backslash twice."
              .formatted(NameMatcher.quotable(name)),
          malformed);
    }
    return properties;
  }

  private static @Nullable InputStream open(String name) throws IOException {
    if (new File(name).isFile()) {
      return new FileInputStream(name);
    }
    String resource = name.startsWith("/") ? name.substring(1) : name;
    ClassLoader application = Thread.currentThread().getContextClassLoader();
    InputStream found = application == null ? null : application.getResourceAsStream(resource);
    return found == null ? PropertiesLoader.class.getResourceAsStream("/" + resource) : found;
  }

  /** Sets each property through the bean's setter, and adds the driver's to the draft. */
  public static void load(Properties properties, Object target, MutableConfig config) {
    BeanSetter bean = new BeanSetter(target, "");
    Map<String, Map.Entry<String, Object>> seen = new HashMap<>();
    for (Map.Entry<String, Object> entry : entries(properties).entrySet()) {
      // Properties.load takes a byte order mark for part of the first key, even on a comment.
      String key = entry.getKey().replaceFirst(BYTE_ORDER_MARK, "").strip();
      Object value = entry.getValue();
      if (key.startsWith("#") || key.startsWith("!")) {
        continue;
      }
      if (key.regionMatches(true, 0, DRIVER_PREFIX, 0, DRIVER_PREFIX.length())) {
        config.addDriverProperty(key.substring(DRIVER_PREFIX.length()), value);
        continue;
      }
      String folded = NameMatcher.fold(key);
      if (folded.isEmpty() && value.toString().isBlank()) {
        continue;
      }
      if (REPLACED.containsKey(folded)) {
        throw config.invalid(key + " takes a type of HikariCP's. " + REPLACED.get(folded));
      }
      String meaning = bean.identify(key);
      Map.Entry<String, Object> rival =
          seen.put(meaning.equals("url") ? "jdbcurl" : meaning, entry);
      if (rival != null && !rival.getValue().equals(value)) {
        String conflict =
            String.join(" and ", new TreeSet<>(List.of(rival.getKey(), entry.getKey())))
                + " are one setting, with two values.";
        // HikariCP accepts a capital first letter, and starts with both.
        if (!key.equalsIgnoreCase(rival.getKey())) {
          throw config.invalid(conflict + " Remove one.");
        }
        LoggerFactory.getLogger(PropertiesLoader.class)
            .warn("{} That of {} is used. Remove one.", conflict, key);
      }
      bean.set(key, value);
    }
  }

  /** Leaves out defaults and keeps the order, as HikariCP does. */
  private static Map<String, Object> entries(Properties properties) {
    Map<String, Object> entries = new LinkedHashMap<>();
    properties.forEach((key, value) -> entries.put(key.toString(), value));
    return entries;
  }
}
