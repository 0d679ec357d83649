package dev.cistern.jdbc.internal.config;

import java.lang.reflect.InvocationTargetException;

/** Makes the objects that settings name by their class. */
public final class Instantiator {
  private Instantiator() {}

  /** Returns a new instance, or throws an {@link IllegalArgumentException} naming the setting. */
  public static <T> T instantiate(String setting, String className, Class<T> type) {
    String subject = "%s is \"%s\"".formatted(setting, NameMatcher.quotableClass(className));
    try {
      Class<?> found = load(className.strip());
      if (!type.isAssignableFrom(found)) {
        throw new IllegalArgumentException(
            "%s, which is not a %s. Name a class that is.".formatted(subject, type.getName()));
      }
      return type.cast(found.getConstructor().newInstance());
    } catch (ClassNotFoundException missing) {
      throw new IllegalArgumentException(
          subject + ", which is not on the class path. Check the name, or add its jar.");
    } catch (NoClassDefFoundError incomplete) {
      throw new IllegalArgumentException(
          "%s, which needs %s, and that cannot be loaded. Add its jar, or name a %s that does without."
              .formatted(subject, incomplete.getMessage(), type.getName()),
          incomplete);
    } catch (InvocationTargetException failure) {
      throw new IllegalArgumentException(
          subject + ", whose constructor failed.", failure.getCause());
    } catch (ReflectiveOperationException failure) {
      throw new IllegalArgumentException(
          subject + ", which must be public, with a public constructor that takes no arguments.",
          failure);
    }
  }

  static Class<?> load(String name) throws ClassNotFoundException {
    try {
      return Class.forName(name, true, Thread.currentThread().getContextClassLoader());
    } catch (ClassNotFoundException notInTheApplication) {
      return Class.forName(name);
    }
  }
}
