package dev.cistern.jdbc.socket;

import com.mysql.cj.conf.PropertySet;
import com.mysql.cj.protocol.StandardSocketFactory;
import java.net.Socket;

/**
 * The {@link WireFactory} of MySQL's driver, which takes only factories of its own type. No other
 * class links against a driver, and this one is loaded by name alone.
 */
public final class MySqlWireFactory extends StandardSocketFactory {
  @Override
  protected Socket createSocket(PropertySet properties) {
    Socket socket = super.createSocket(properties);
    Wire wire = Wire.connectingOnThisThread();
    if (wire != null) {
      wire.made(socket);
    }
    return socket;
  }
}
