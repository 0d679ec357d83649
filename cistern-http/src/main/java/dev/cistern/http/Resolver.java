package dev.cistern.http;

import java.net.InetAddress;

/** Turns a host name into addresses, as {@code InetAddress::getAllByName} does. */
@FunctionalInterface
public interface Resolver {
  /**
   * Returns the addresses in the order in which to try them. Runs on a background thread, for each
   * new connection, and may block: callers stop waiting at their deadline. Callers that need the
   * same name at the same time share one lookup.
   */
  InetAddress[] resolve(String host) throws Exception;
}
