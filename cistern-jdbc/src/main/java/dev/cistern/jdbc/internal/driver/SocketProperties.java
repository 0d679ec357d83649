package dev.cistern.jdbc.internal.driver;

import java.time.Duration;
import java.util.Map;
import java.util.regex.Pattern;

/** The driver properties that let the pool close a driver's socket, or else time its login out. */
public final class SocketProperties {
  private static final Pattern ONE_MYSQL_HOST = Pattern.compile("jdbc:mysql://[^,/?]*([/?].*)?");

  private SocketProperties() {}

  public static Map<String, String> of(
      DriverConnector connector, DriverSocket socket, Duration connectTimeout) {
    String driver = connector.driverClassName();
    boolean ownFactory =
        connector.acceptsProperties()
            && !connector.isSet("socketFactory")
            && connector.canLoad(CapturingSocketFactory.class);
    long millis = connectTimeout.compareTo(Duration.ofDays(1)) < 0 ? connectTimeout.toMillis() : 0;
    if (driver.startsWith("org.postgresql.")) {
      if (ownFactory && !connector.isSet("socketFactoryArg")) {
        return Map.of("socketFactory", DriverSocket.FACTORY, "socketFactoryArg", socket.key());
      }
      return socketTimeout(connector, (millis + 999) / 1000);
    }
    if (driver.startsWith("org.mariadb.")) {
      // With a failover mode in the URL the driver would take a closed socket as its cue.
      return ownFactory && String.valueOf(connector.url()).startsWith("jdbc:mariadb://")
          ? Map.of("socketFactory", DriverSocket.FACTORY)
          : Map.of();
    }
    if (driver.startsWith("com.mysql.")) {
      return ownFactory && keepsItsSocket(connector) && DriverSocket.fitsMySql()
          ? Map.of("socketFactory", DriverSocket.MYSQL_FACTORY)
          : socketTimeout(connector, millis);
    }
    return Map.of();
  }

  /** Returns whether MySQL's driver is set up for one host, and not to reconnect by itself. */
  private static boolean keepsItsSocket(DriverConnector connector) {
    return ONE_MYSQL_HOST.matcher(String.valueOf(connector.url())).matches()
        && !connector.isSet("autoReconnect");
  }

  private static Map<String, String> socketTimeout(DriverConnector connector, long value) {
    return connector.url() == null || connector.isSet("socketTimeout")
        ? Map.of()
        : Map.of("socketTimeout", Long.toString(value));
  }
}
