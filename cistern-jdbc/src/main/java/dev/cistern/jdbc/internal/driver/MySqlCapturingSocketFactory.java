package dev.cistern.jdbc.internal.driver;

import com.mysql.cj.conf.PropertySet;
import com.mysql.cj.protocol.StandardSocketFactory;
import java.net.Socket;

/**
 * The {@link CapturingSocketFactory} of MySQL's driver, which takes only factories of its own type.
 * No other class links against a driver, and this one is loaded by name alone.
 */
public final class MySqlCapturingSocketFactory extends StandardSocketFactory {
  @Override
  protected Socket createSocket(PropertySet properties) {
    Socket socket = super.createSocket(properties);
    DriverSocket owner = DriverSocket.connectingOnThisThread();
    if (owner != null) {
      owner.made(socket);
    }
    return socket;
  }
}
