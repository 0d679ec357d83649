package dev.cistern.jdbc.internal.config;

import dev.cistern.jdbc.EvictionRule;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.sql.SQLException;

/** A HikariCP {@code SQLExceptionOverride} as an eviction rule, without linking against it. */
public record ExceptionOverride(Object hook, Method adjudicate) implements EvictionRule {
  private static final String SETTING = "exceptionOverrideClassName";

  /** Returns the rule that a class of either kind stands for. */
  public static EvictionRule named(String className) {
    try {
      Class<?> found = Instantiator.load(className.strip());
      Class<?> hikaris =
          Class.forName("com.zaxxer.hikari.SQLExceptionOverride", false, found.getClassLoader());
      if (hikaris.isAssignableFrom(found) && !EvictionRule.class.isAssignableFrom(found)) {
        return new ExceptionOverride(
            Instantiator.instantiate(SETTING, className, hikaris),
            hikaris.getMethod("adjudicate", SQLException.class));
      }
    } catch (ReflectiveOperationException | NoClassDefFoundError notHikaris) {
      // It has to be a rule of ours, and the message for that says what is wrong.
    }
    return Instantiator.instantiate(SETTING, className, EvictionRule.class);
  }

  @Override
  public Decision decide(SQLException error) {
    try {
      return switch (String.valueOf(adjudicate.invoke(hook, error))) {
        case "DO_NOT_EVICT" -> Decision.KEEP;
        case "MUST_EVICT" -> Decision.EVICT;
        default -> Decision.DEFAULT;
      };
    } catch (IllegalAccessException | InvocationTargetException e) {
      throw new IllegalStateException(hook.getClass().getName() + " failed", e);
    }
  }
}
