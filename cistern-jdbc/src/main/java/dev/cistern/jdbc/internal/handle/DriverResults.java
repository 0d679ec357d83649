package dev.cistern.jdbc.internal.handle;

import dev.cistern.jdbc.internal.driver.PgjdbcApis;
import java.lang.reflect.Method;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Decides what the borrower gets for the result of a method that the driver adds to JDBC's. */
final class DriverResults {
  /** The classes that cannot reach a connection. */
  private static final Pattern INERT =
      Pattern.compile(
          """
          (java\\.(lang|math|time|nio|sql|util)|sun\\.(nio\\.cs|util))\\..*|\\[+[^L]\
          |org\\.postgresql\\.(core\\.(Encoding|Notification)|jdbc\\.TimestampUtils|util\\.PG.*|geometric\\..*)\
          """);

  private static final ClassValue<Boolean> IS_INERT =
      new ClassValue<>() {
        @Override
        protected Boolean computeValue(Class<?> type) {
          return Enum.class.isAssignableFrom(type) || INERT.matcher(type.getName()).matches();
        }
      };

  private DriverResults() {}

  /**
   * Returns a value, or what is cut off with the loan, or else the object at the connection's cost.
   */
  @SuppressWarnings({"unchecked", "ReferenceEquality"})
  static @Nullable Object guard(
      SessionBinding binding, Object facade, Method method, @Nullable Object result)
      throws SQLException {
    if (result == null || !binding.session.driverAccess.isGuarded()) {
      return result;
    }
    if (isValue(result)) {
      return detached(method, result);
    }
    Class<Object> type = (Class<Object>) method.getReturnType();
    Object guarded = Handles.wrap(binding, result, type);
    if (guarded == result && binding.session.dialect.knowsDriver()) {
      guarded = standIn(binding, facade, result, type);
    }
    if (guarded != result && type.isInstance(guarded)) {
      return guarded;
    }
    binding.letEscape(result);
    return result;
  }

  private static @Nullable Object standIn(
      SessionBinding binding, Object facade, Object result, Class<Object> type)
      throws SQLException {
    if (!type.isInterface()) {
      return PgjdbcApis.remake(result, facade);
    }
    return result instanceof Connection
        ? Facade.of(binding, binding.connection(), result, Connection.class)
        : Facade.withoutHandle(binding, result, type);
  }

  private static boolean isValue(Object result) {
    if (result instanceof Object[] array) {
      return areValues(Arrays.asList(array));
    }
    if (result instanceof Map<?, ?> map) {
      return areValues(map.values());
    }
    return result instanceof Collection<?> all ? areValues(all) : IS_INERT.get(result.getClass());
  }

  private static boolean areValues(Collection<?> all) {
    return all.stream().filter(Objects::nonNull).allMatch(DriverResults::isValue);
  }

  /** The driver's map of the server's settings would go on to show a later borrower's. */
  private static Object detached(Method method, Object value) {
    if (!(value instanceof Map<?, ?> live && method.getName().equals("getParameterStatuses"))) {
      return value;
    }
    Map<String, Object> copy = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    live.forEach((name, status) -> copy.put((String) name, status));
    return Collections.unmodifiableMap(copy);
  }
}
