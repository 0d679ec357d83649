package dev.cistern.jdbc.internal.handle;

import static dev.cistern.jdbc.internal.driver.DriverReflection.forward;

import dev.cistern.jdbc.internal.session.Session;
import java.lang.reflect.Method;
import java.sql.SQLException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Runs the methods that a driver adds to JDBC's, for as long as the loan lasts. */
final class DriverMethods {
  private DriverMethods() {}

  static @Nullable Object call(
      SessionBinding binding,
      Object facade,
      Object raw,
      Method method,
      Object @Nullable [] arguments)
      throws Throwable {
    if (method.getDeclaringClass().getName().equals("org.postgresql.copy.CopyOperation")
        && !method.getName().equals("cancelCopy")) {
      // These tell of that COPY alone, also when it is over.
      return forward(raw, method, arguments);
    }
    binding.checkOpen(); // Or a stale call would hold up the end of a later loan.
    Session session = binding.session;
    if (!session.cleaner.isUnwrapped()) {
      binding.exposeDriverObject(() -> raw);
    }
    session.driverAccess.enter();
    try {
      binding.checkOpen();
      @Nullable Object[] given = arguments == null ? new Object[0] : arguments.clone();
      for (int i = 0; i < given.length; i++) {
        given[i] = Facade.forDriver(binding, given[i]);
      }
      if (session.driverAccess.isGuarded()) {
        session.interceptor.beforeDriverCall(
            method.getName(), given.length == 0 ? null : given[0], session::judge);
      }
      session.dialect.beforeDriverCall(method.getName());
      if (session.dialect.changesDriverForGood(method)) {
        session.driverAccess.spend("calls the driver's " + method.getName());
      }
      return DriverResults.guard(binding, facade, method, forward(raw, method, given));
    } finally {
      session.driverAccess.leave();
    }
  }

  /** Runs a method of some metadata, which cannot change the session. */
  static @Nullable Object describe(
      SessionBinding binding, Object facade, Object raw, Method method, Object[] arguments)
      throws SQLException {
    Optional<Object> result =
        binding.callLight(
            () -> {
              try {
                return Optional.ofNullable(forward(raw, method, arguments));
              } catch (SQLException | RuntimeException | Error e) {
                throw e;
              } catch (Throwable e) {
                throw new SQLException(e.getMessage(), e);
              }
            });
    return DriverResults.guard(binding, facade, method, result.orElse(null));
  }
}
