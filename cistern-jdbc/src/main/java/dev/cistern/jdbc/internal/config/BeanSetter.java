package dev.cistern.jdbc.internal.config;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Sets JavaBean properties by name. Letter case, hyphens and underscores in a name do not matter.
 */
public final class BeanSetter {
  /** What Cistern's {@code Pool}, DBCP and Tomcat call settings of the data source, folded. */
  private static final Map<String, String> SYNONYMS =
      Map.of(
          "maxwait",
          "connectionTimeout",
          "maxwaitmillis",
          "connectionTimeout",
          "maxsize",
          "maximumPoolSize",
          "maxtotal",
          "maximumPoolSize",
          "maxactive",
          "maximumPoolSize",
          "createtimeout",
          "connectTimeout",
          "validationquery",
          "connectionTestQuery",
          "validationquerytimeout",
          "validationTimeout",
          "initsql",
          "connectionInitSql",
          "leakthreshold",
          "leakDetectionThreshold");

  private final Object target;
  private final String prefix;
  private final Map<String, List<Method>> setters = new HashMap<>();

  /** The prefix is how the user's keys begin, for messages. */
  public BeanSetter(Object target, String prefix) {
    this.target = target;
    this.prefix = prefix;
    for (Method method : target.getClass().getMethods()) {
      if (method.getName().matches("set.+") && method.getParameterCount() == 1) {
        String key = NameMatcher.fold(method.getName().substring(3));
        setters.computeIfAbsent(key, k -> new ArrayList<>()).add(method);
      }
    }
  }

  /** Returns what a name means, so that two names for one property can be told. */
  String identify(String name) {
    String key = NameMatcher.fold(name);
    if (!setters.containsKey(key)) {
      List<String> known = setters.values().stream().map(all -> nameOf(all.get(0))).toList();
      Optional<String> nearest =
          Optional.ofNullable(SYNONYMS.get(key))
              .filter(known::contains)
              .or(() -> NameMatcher.nearest(name, known));
      String advice =
          nearest
              .map(match -> "Did you mean " + prefix + match + "?")
              .orElse(
                  prefix.isEmpty()
                      ? "A property of the driver starts with \"dataSource.\"."
                      : "See the setters of " + target.getClass().getName() + ".");
      throw new IllegalArgumentException(
          "There is no setting \"%s%s\". %s".formatted(prefix, NameMatcher.quotable(name), advice));
    }
    return key;
  }

  public void setIfPresent(String name, Object value) {
    if (setters.containsKey(NameMatcher.fold(name))) {
      set(name, value);
    }
  }

  public void set(String name, Object value) {
    Method setter =
        setters.getOrDefault(identify(name), List.of()).stream()
            .min(
                Comparator.comparing((Method m) -> !m.getParameterTypes()[0].isInstance(value))
                    .thenComparing(m -> !m.getParameterTypes()[0].isPrimitive())
                    .thenComparing(Method::toString))
            .orElseThrow();
    String setting = prefix + nameOf(setter);
    Object argument = ValueParser.convert(setting, value, setter.getParameterTypes()[0]);
    try {
      setter.invoke(target, argument);
    } catch (InvocationTargetException failure) {
      if (prefix.isEmpty() && failure.getCause() instanceof RuntimeException ours) {
        throw ours;
      }
      throw new IllegalArgumentException(
          setting + " was refused: " + failure.getCause(), failure.getCause());
    } catch (IllegalAccessException failure) {
      throw new IllegalArgumentException(
          "%s cannot be set: %s is not public.".formatted(setting, target.getClass().getName()),
          failure);
    }
  }

  private static String nameOf(Method setter) {
    String name = setter.getName().substring(3);
    boolean acronym = name.length() > 1 && Character.isUpperCase(name.charAt(1));
    return acronym ? name : Character.toLowerCase(name.charAt(0)) + name.substring(1);
  }
}
