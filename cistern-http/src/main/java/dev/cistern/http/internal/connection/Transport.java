package dev.cistern.http.internal.connection;

import dev.cistern.http.internal.call.Carrier;
import dev.cistern.http.internal.call.HttpCall;
import dev.cistern.http.internal.call.Request;
import dev.cistern.http.internal.call.Response;
import dev.cistern.http.internal.call.Route;
import java.io.IOException;

/** What an attempt is sent on: a connection of its own, or a place on a shared one. */
public interface Transport extends Carrier {
  PooledConnection connection();

  /** If not, the attempt must connect the {@link #connection} first. */
  boolean isConnected();

  /** Sends the request, and returns the response with its body unread. */
  Response exchange(HttpCall call, Request request, Route route) throws IOException;
}
