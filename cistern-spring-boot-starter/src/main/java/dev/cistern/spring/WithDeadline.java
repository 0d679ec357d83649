package dev.cistern.spring;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Runs each call of a bean's method inside a {@link dev.cistern.Deadline}, around its transaction.
 * On an {@code @Async} method the time starts when the method does. On a class it applies to every
 * method that has none of its own.
 *
 * <p>Like {@code @Transactional}, it works through a proxy, so not on a bean's calls to itself.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.METHOD, ElementType.TYPE})
public @interface WithDeadline {
  /** A time such as {@code 2s}, or a placeholder such as {@code ${jobs.limit}}. */
  String value();
}
