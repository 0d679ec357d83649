package dev.cistern.jdbc.internal.handle;

import dev.cistern.jdbc.internal.driver.PgjdbcApis;
import dev.cistern.jdbc.internal.sql.SqlSyntax;
import java.lang.reflect.Method;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Decides what the borrower gets for the result of a method that the driver adds to JDBC's. */
final class DriverResults {
  /** These classes, and those that extend them, give no way to a connection. */
  private static final Pattern VALUES =
      Pattern.compile(
          """
          \\[+[^L]|java\\.lang\\.(String.*|Number|Boolean|Character|Enum|Class|Throwable)|java\\.time\\..*\
          |java\\.nio\\.(Buffer|charset\\.Charset)|java\\.util\\.(Date|UUID|TimeZone|logging\\.Logger)\
          |org\\.postgresql\\.(core\\.(Encoding|Notification)|util\\.(PGobject|HostSpec))\
          |com\\.mysql\\.cj\\.ServerVersion\
          """);

  private static final ClassValue<Boolean> IS_VALUE =
      new ClassValue<>() {
        @Override
        protected Boolean computeValue(Class<?> type) {
          return Stream.<Class<?>>iterate(type, Objects::nonNull, Class::getSuperclass)
              .anyMatch(found -> VALUES.matcher(found.getName()).matches());
        }
      };

  private DriverResults() {}

  /** Returns a value, or what ends with the loan, or else the object at the connection's cost. */
  @SuppressWarnings({"unchecked", "ReferenceEquality"})
  static @Nullable Object guard(
      SessionBinding binding, Object facade, Method method, @Nullable Object result)
      throws SQLException {
    if (isValue(result) || !binding.session.driverAccess.isGuarded()) {
      return result;
    }
    Class<Object> type = (Class<Object>) method.getReturnType();
    Object guarded = Handles.wrap(binding, result, type);
    if (guarded == result
        && binding.session.dialect.knowsDriver()
        && binding.session.dialect.syntax() == SqlSyntax.POSTGRESQL) {
      guarded = standIn(binding, facade, method, Objects.requireNonNull(result));
    }
    if (guarded != result && type.isInstance(guarded)) {
      return guarded;
    }
    binding.letEscape(type, result);
    return result;
  }

  @SuppressWarnings("unchecked")
  private static @Nullable Object standIn(
      SessionBinding binding, Object facade, Method method, Object result) throws SQLException {
    if (method.getName().equals("getParameterStatuses")) {
      return new ServerSettings(binding, (Map<String, String>) result);
    }
    if (!method.getReturnType().isInterface()) {
      return PgjdbcApis.remake(result, facade);
    }
    return result instanceof Connection
        ? Facade.of(binding, binding.connection(), result, Connection.class)
        : Facade.withoutHandle(binding, result, (Class<Object>) method.getReturnType());
  }

  private static boolean isValue(@Nullable Object result) {
    return result instanceof Object[] array
        ? Arrays.stream(array).allMatch(DriverResults::isValue)
        : result == null || IS_VALUE.get(result.getClass());
  }
}
