package dev.cistern.internal.util;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Method;
import org.jspecify.annotations.Nullable;

/** Calls a method of this module that is not public, such as one that an API class hides. */
public record Hidden(MethodHandle handle) {
  public static Hidden method(Class<?> type, String name, Class<?>... parameters) {
    try {
      Method method = type.getDeclaredMethod(name, parameters);
      return new Hidden(
          MethodHandles.privateLookupIn(type, MethodHandles.lookup()).unreflect(method));
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(name, e);
    }
  }

  /** Takes the receiver first, unless the method is static. The method throws nothing checked. */
  @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
  public <R extends @Nullable Object> R call(Object... arguments) {
    try {
      return (R) handle.invokeWithArguments(arguments);
    } catch (Throwable e) {
      throw unchecked(e);
    }
  }

  /** Returns or throws what {@link #handle} threw. */
  public static RuntimeException unchecked(Throwable thrown) {
    if (thrown instanceof Error error) {
      throw error;
    }
    return (RuntimeException) thrown;
  }
}
