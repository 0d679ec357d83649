package dev.cistern.jdbc.internal.driver;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.Wrapper;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One of a driver's own objects, reached by name. The dialects link against no driver, because it
 * may be absent or live in a class loader that Cistern cannot see.
 */
public record DriverReflection(Object target) {
  /**
   * Returns the driver's own connection or statement, through any wrapper that can be unwrapped.
   */
  public static DriverReflection unwrap(Wrapper wrapper, String type) throws SQLException {
    try {
      Class<?> wanted = Class.forName(type, false, wrapper.getClass().getClassLoader());
      return new DriverReflection(requireNonNull(wrapper.unwrap(wanted)));
    } catch (ClassNotFoundException e) {
      throw unsupported(type, e);
    }
  }

  /** Returns the result of a getter. */
  public DriverReflection get(String getter) throws SQLException {
    return new DriverReflection(requireNonNull(invoke(method(getter))));
  }

  /** Calls the public method that has this name and this many parameters. */
  @CanIgnoreReturnValue
  public @Nullable Object call(String name, Object... arguments) throws SQLException {
    return invoke(
        MethodHandles.insertArguments(find(name, arguments), 0, arguments)
            .asType(MethodType.methodType(Object.class)));
  }

  /** Returns a method without parameters, to {@link #invoke} often. */
  public MethodHandle method(String name) throws SQLException {
    return find(name).asType(MethodType.methodType(Object.class));
  }

  /** Returns a method that takes an int, to {@link #invoke(MethodHandle, int)} often. */
  public MethodHandle setter(String name) throws SQLException {
    return find(name, 0).asType(MethodType.methodType(void.class, int.class));
  }

  /** Returns a private field's value; empty if that is null, or the driver keeps it from us. */
  public Optional<DriverReflection> field(String name) {
    try {
      Field field = findField(name);
      return Optional.ofNullable(field == null ? null : field.get(target))
          .map(DriverReflection::new);
    } catch (IllegalAccessException e) {
      throw new LinkageError(name, e);
    }
  }

  /** Sets a private field, unless the driver keeps it from us. */
  public void set(String name, Object value) {
    try {
      Field field = findField(name);
      if (field != null) {
        field.set(target, value);
      }
    } catch (IllegalAccessException e) {
      throw new LinkageError(name, e);
    }
  }

  private @Nullable Field findField(String name) {
    for (Class<?> type = target.getClass(); type != null; type = type.getSuperclass()) {
      for (Field field : type.getDeclaredFields()) {
        if (field.getName().equals(name) && field.trySetAccessible()) {
          return field;
        }
      }
    }
    return null;
  }

  /** Returns a class beside this object's. */
  public Class<?> type(String name) throws SQLException {
    try {
      return Class.forName(name, false, target.getClass().getClassLoader());
    } catch (ClassNotFoundException e) {
      throw unsupported(name, e);
    }
  }

  /** Returns a public constant of a class beside this object's. */
  public Object constant(String type, String name) throws SQLException {
    try {
      return type(type).getField(name).get(null);
    } catch (ReflectiveOperationException e) {
      throw unsupported(type, e);
    }
  }

  /** Implements a public interface beside this object's class; its default methods stay. */
  public Object implement(String type, InvocationHandler others) throws SQLException {
    ClassLoader loader = target.getClass().getClassLoader();
    try {
      return Proxy.newProxyInstance(
          loader,
          new Class<?>[] {type(type)},
          (self, method, arguments) -> {
            if (method.getDeclaringClass() == Object.class) {
              return method.invoke(others, arguments);
            }
            return method.isDefault()
                ? InvocationHandler.invokeDefault(self, method, arguments)
                : others.invoke(self, method, arguments);
          });
    } catch (IllegalArgumentException e) {
      throw unsupported(type, e);
    }
  }

  public static void invoke(MethodHandle setter, int value) throws SQLException {
    try {
      setter.invokeExact(value);
    } catch (Throwable e) {
      throw failure(e);
    }
  }

  @CanIgnoreReturnValue
  public static @Nullable Object invoke(MethodHandle method) throws SQLException {
    try {
      return (Object) method.invokeExact();
    } catch (Throwable e) {
      throw failure(e);
    }
  }

  private static SQLException failure(Throwable thrown) {
    if (thrown instanceof Error error) {
      throw error;
    }
    // MySQL's driver throws unchecked exceptions below its JDBC layer.
    return thrown instanceof SQLException sql ? sql : new SQLException(thrown.getMessage(), thrown);
  }

  private MethodHandle find(String name, Object... arguments) throws SQLException {
    // The object's own class may be hidden in its module, and then an interface of it is not.
    List<Class<?>> types = new ArrayList<>();
    for (Class<?> type = target.getClass(); type != null; type = type.getSuperclass()) {
      types.addAll(List.of(type.getInterfaces()));
    }
    types.add(target.getClass());
    for (Class<?> type : types) {
      for (Method method : type.getMethods()) {
        if (method.getName().equals(name)
            && accepts(method, arguments)
            && method.canAccess(target)) {
          try {
            return MethodHandles.publicLookup().unreflect(method).bindTo(target);
          } catch (IllegalAccessException e) {
            throw unsupported(name, e);
          }
        }
      }
    }
    throw unsupported(name, null);
  }

  private static boolean accepts(Method method, Object[] arguments) {
    MethodType boxed = MethodType.methodType(void.class, method.getParameterTypes()).wrap();
    return boxed.parameterCount() == arguments.length
        && IntStream.range(0, arguments.length)
            .allMatch(i -> boxed.parameterType(i).isInstance(arguments[i]));
  }

  private static SQLException unsupported(String name, @Nullable Throwable cause) {
    return new SQLFeatureNotSupportedException("This driver offers no " + name, "0A000", cause);
  }

  /** Shows the target as one of its interfaces. A call reaches it if {@code first} returns null. */
  public Object intercepted(Class<?> type, InvocationHandler first) {
    return Proxy.newProxyInstance(
        type.getClassLoader(),
        new Class<?>[] {type},
        (self, method, arguments) -> {
          Object answer = first.invoke(self, method, arguments);
          return answer != null ? answer : forward(target, method, arguments);
        });
  }

  /** Calls a method, and throws what it throws. */
  public static @Nullable Object forward(
      Object target, Method method, @Nullable Object @Nullable [] arguments) throws Throwable {
    try {
      return method.invoke(target, arguments);
    } catch (InvocationTargetException e) {
      throw Objects.requireNonNullElse(e.getCause(), e);
    }
  }
}
