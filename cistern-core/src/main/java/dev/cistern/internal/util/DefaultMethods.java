package dev.cistern.internal.util;

/** Finds which default methods an object replaces, so that a pool pays only for those. */
public final class DefaultMethods {
  private DefaultMethods() {}

  /** Returns whether the object has its own version of a one-argument default method. */
  public static boolean has(Object object, Class<?> base, String method, Class<?> parameter) {
    try {
      return object.getClass().getMethod(method, parameter).getDeclaringClass() != base;
    } catch (NoSuchMethodException | LinkageError e) {
      // Reflection cannot see it, as when another method names a missing class. Calling is safe.
      return true;
    }
  }
}
