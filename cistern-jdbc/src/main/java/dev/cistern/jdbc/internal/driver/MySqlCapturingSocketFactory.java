package dev.cistern.jdbc.internal.driver;

import com.mysql.cj.conf.PropertySet;
import com.mysql.cj.conf.RuntimeProperty;
import com.mysql.cj.protocol.StandardSocketFactory;
import java.net.Socket;
import java.sql.SQLException;

/**
 * The {@link CapturingSocketFactory} of MySQL's driver, which takes only factories of its own type.
 * No other class links against a driver, and this one is loaded by name alone.
 */
public final class MySqlCapturingSocketFactory extends StandardSocketFactory {
  @Override
  protected Socket createSocket(PropertySet properties) {
    DriverSocket owner = DriverSocket.connectingOnThisThread();
    RuntimeProperty<String> key = properties.getStringProperty(DriverSocket.KEY_PROPERTY);
    if (owner == null && key != null) {
      // With several hosts, the driver connects to some of them later.
      owner = DriverSocket.connectingWith(key.getValue());
      if (owner != null && owner.isCut()) {
        // The driver would keep trying its hosts after an error of the connection class.
        throw new IllegalStateException(
            new SQLException("The pool has closed this connection", "HY000"));
      }
    }
    return owner == null ? super.createSocket(properties) : owner.newSocket();
  }
}
