package dev.cistern.http.internal.spi;

import dev.cistern.http.internal.call.Carrier;
import dev.cistern.http.internal.call.HttpCall;
import dev.cistern.http.internal.call.Request;
import dev.cistern.http.internal.call.Response;
import dev.cistern.http.internal.call.Route;
import java.io.IOException;

/** One exchange on a {@link MultiplexedConnection}. Aborting it leaves the others alone. */
public interface MultiplexedStream extends Carrier {
  /** Sends the request, and returns the response with its body unread. */
  Response exchange(HttpCall call, Request request, Route route) throws IOException;
}
