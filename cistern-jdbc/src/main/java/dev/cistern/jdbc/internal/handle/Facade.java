package dev.cistern.jdbc.internal.handle;

import static dev.cistern.jdbc.internal.driver.DriverReflection.forward;

import dev.cistern.jdbc.CisternConnection;
import dev.cistern.jdbc.internal.driver.PgjdbcApis;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Shows a handle under its driver's interfaces as well, so that a cast to one works. JDBC's methods
 * go to the handle, and the driver's own to the driver for as long as the loan lasts. What those
 * return is cut off with the loan too, or else costs the connection.
 */
final class Facade implements InvocationHandler {
  private static final ClassValue<List<Class<?>>> DRIVERS_OWN =
      new ClassValue<>() {
        @Override
        protected List<Class<?>> computeValue(Class<?> type) {
          return supertypes(type)
              .filter(found -> found.isInterface() && !found.isSealed())
              .filter(found -> Modifier.isPublic(found.getModifiers()))
              .filter(found -> found.getModule().isExported(found.getPackageName()))
              .filter(found -> !found.getName().matches("javax?\\..*"))
              .distinct()
              .toList();
        }
      };

  /** Stands in for the handle of an object that JDBC does not know. */
  private record NoHandle(Object raw) {
    @Override
    public String toString() {
      return raw.getClass().getName();
    }
  }

  private final SessionBinding binding;
  private final Object handle;
  private final Object raw;
  private final boolean describes;

  private Facade(SessionBinding binding, Object handle, Object raw, Class<?> type) {
    this.binding = binding;
    this.handle = handle;
    this.raw = raw;
    this.describes = type.getName().endsWith("MetaData");
  }

  private static Stream<Class<?>> supertypes(Class<?> type) {
    Stream<Class<?>> parents =
        Stream.concat(Stream.ofNullable(type.getSuperclass()), Arrays.stream(type.getInterfaces()));
    return Stream.concat(Stream.of(type), parents.flatMap(Facade::supertypes));
  }

  /** Returns the handle itself if the driver's object has no interfaces of its own. */
  static <T> T of(SessionBinding binding, T handle, Object raw, Class<T> type) {
    List<Class<?>> own = DRIVERS_OWN.get(raw.getClass());
    if (own.isEmpty()) {
      return handle;
    }
    Facade facade = new Facade(binding, handle, raw, type);
    // A method that several interfaces declare is called as the first one's.
    List<Class<?>> types = new ArrayList<>(own.size() + 2);
    types.add(type);
    for (Class<?> standard : handle.getClass().getInterfaces()) {
      if (standard != type && standard != CisternConnection.class) {
        types.add(standard);
      }
    }
    for (Class<?> drivers : own) {
      if (drivers != type) {
        types.add(drivers);
      }
    }
    ClassLoader loader = raw.getClass().getClassLoader();
    if (type == Connection.class && Objects.equals(loader, Facade.class.getClassLoader())) {
      types.add(1, CisternConnection.class);
    }
    try {
      return type.cast(Proxy.newProxyInstance(loader, types.toArray(new Class<?>[0]), facade));
    } catch (IllegalArgumentException conflictingInterfaces) {
      return handle;
    }
  }

  /** Shows an object that has no handle. The result may lack the type, if no proxy can have it. */
  static Object withoutHandle(SessionBinding binding, Object raw, Class<Object> type) {
    return of(binding, new NoHandle(raw), raw, type);
  }

  /** Returns the handle behind a facade, and anything else as it is. */
  static @Nullable Object peel(@Nullable Object value) {
    Facade facade = behind(value);
    return facade == null ? value : facade.handle;
  }

  /** Returns what the driver is to get for an argument, which it may cast to its own class. */
  static @Nullable Object forDriver(SessionBinding binding, @Nullable Object argument)
      throws SQLException {
    Facade facade = behind(argument);
    if (facade == null || facade.handle instanceof ArrayValue) {
      return Handles.raw(binding, argument);
    }
    facade.binding.checkOpen();
    return facade.raw;
  }

  private static @Nullable Facade behind(@Nullable Object value) {
    return value instanceof Proxy
            && Proxy.isProxyClass(value.getClass())
            && Proxy.getInvocationHandler(value) instanceof Facade facade
        ? facade
        : null;
  }

  @Override
  public @Nullable Object invoke(Object self, Method method, Object[] arguments) throws Throwable {
    if (method.getDeclaringClass().isInstance(handle)) {
      if (method.getName().equals("equals")) {
        return handle.equals(peel(arguments[0]));
      }
      if (method.getName().equals("unwrap")
          && Connection.class.equals(arguments[0])
          && self instanceof Connection) {
        return self;
      }
      Object result = forward(handle, method, arguments);
      return result instanceof StatementHandle statement && self instanceof Connection
          ? ofStatement(statement, method.getReturnType())
          : result;
    }
    try {
      return describes
          ? DriverMethods.describe(binding, self, raw, method, arguments)
          : DriverMethods.call(binding, self, raw, method, arguments);
    } catch (SQLException e) {
      if (Stream.of(method.getExceptionTypes()).anyMatch(declared -> declared.isInstance(e))) {
        throw e;
      }
      throw new IllegalStateException(e.getMessage(), e);
    }
  }

  /** The driver's own classes cast the statements of a connection that they are given. */
  @SuppressWarnings("unchecked")
  private Object ofStatement(StatementHandle statement, Class<?> type) throws SQLException {
    Object shown =
        of(binding, statement, PgjdbcApis.unwrapped(statement.raw(), raw), (Class<Object>) type);
    statement.facade = (Statement) shown;
    return shown;
  }
}
