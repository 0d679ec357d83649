package dev.cistern.jdbc.internal.driver;

import java.time.Duration;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The driver properties that let the pool close a driver's socket, or else time its login out. */
public final class SocketProperties {
  private static final Pattern SEVERAL_HOSTS =
      Pattern.compile("//[^/?]*,|:(load-?balance(-read)?|replication|sequential|failover):");

  private static final Pattern WRAPPED =
      Pattern.compile("jdbc:[\\w:-]+:(postgresql|mysql|mariadb)://");
  private static final Map<String, String> DRIVERS =
      Map.of(
          "postgresql", "org.postgresql.Driver",
          "mysql", "com.mysql.cj.jdbc.Driver",
          "mariadb", "org.mariadb.jdbc.Driver");

  private SocketProperties() {}

  public static Map<String, String> of(
      DriverConnector connector, DriverSocket socket, Duration connectTimeout) {
    String driver = connector.driverClassName();
    boolean several = SEVERAL_HOSTS.matcher(String.valueOf(connector.url())).find();
    if (several) {
      socket.expectSeveralHosts();
    }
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
      if (several) {
        String limit = Integer.toString(DriverSocket.HOST_LIMIT_MILLIS);
        if (!ownFactory) {
          return Map.of("connectTimeout", limit);
        }
        socket.expectFailover();
        return Map.of("connectTimeout", limit, "socketFactory", DriverSocket.FACTORY);
      }
      return ownFactory && String.valueOf(connector.url()).startsWith("jdbc:mariadb://")
          ? Map.of("socketFactory", DriverSocket.FACTORY)
          : Map.of();
    }
    if (driver.startsWith("com.mysql.")) {
      if (!ownFactory || connector.url() == null || !DriverSocket.fitsMySql()) {
        // With several hosts, the timeout would stay on the sockets that the driver opens later.
        return several ? Map.of() : socketTimeout(connector, millis);
      }
      if (several) {
        return Map.of(
            "socketFactory", DriverSocket.MYSQL_FACTORY, DriverSocket.KEY_PROPERTY, socket.key());
      }
      return connector.isSet("autoReconnect")
          ? socketTimeout(connector, millis)
          : Map.of("socketFactory", DriverSocket.MYSQL_FACTORY);
    }
    return several ? Map.of() : behindWrapper(connector, socket);
  }

  /**
   * A wrapper's URL ends in that of its driver, to which it passes the properties. It may open more
   * connections with them, so the factory gets no key, and sees only this thread's login.
   */
  private static Map<String, String> behindWrapper(DriverConnector connector, DriverSocket socket) {
    Matcher url = WRAPPED.matcher(String.valueOf(connector.url()));
    if (!url.lookingAt()
        || connector.isSet("socketFactory")
        || connector.isSet("autoReconnect")
        || connector.isSet("permitMysqlScheme")
        || !connector.canLoad(
            DRIVERS.getOrDefault(url.group(1), ""), CapturingSocketFactory.class)) {
      return Map.of();
    }
    boolean mySql = url.group(1).equals("mysql");
    if (mySql && !DriverSocket.fitsMySql()) {
      return Map.of();
    }
    socket.expectWrapper();
    return Map.of("socketFactory", mySql ? DriverSocket.MYSQL_FACTORY : DriverSocket.FACTORY);
  }

  private static Map<String, String> socketTimeout(DriverConnector connector, long value) {
    return connector.url() == null || connector.isSet("socketTimeout")
        ? Map.of()
        : Map.of("socketTimeout", Long.toString(value));
  }
}
