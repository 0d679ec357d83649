package dev.cistern.jdbc.internal.dialect;

import dev.cistern.jdbc.internal.driver.DriverReflection;
import java.lang.invoke.MethodHandle;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** Tells which of its sessions Connector/J uses, when it has several hosts. Does no I/O. */
record ConnectorHosts(MethodHandle host, MethodHandle id) {
  /** Returns null for any other driver. */
  static @Nullable ConnectorHosts of(Connection connection) {
    try {
      DriverReflection driver =
          DriverReflection.unwrap(connection, "com.mysql.cj.jdbc.JdbcConnection");
      return new ConnectorHosts(driver.method("getHostPortPair"), driver.method("getId"));
    } catch (SQLException | RuntimeException anotherDriver) {
      return null;
    }
  }

  String session() throws SQLException {
    return DriverReflection.invoke(host) + " " + DriverReflection.invoke(id);
  }
}
