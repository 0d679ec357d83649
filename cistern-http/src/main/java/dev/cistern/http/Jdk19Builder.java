package dev.cistern.http;

import java.net.InetAddress;
import java.net.http.HttpClient;

/**
 * What {@link HttpClient.Builder} has gained since Java 17. Declaring it makes the compiler emit
 * the bridge method by which our builder overrides it on a newer JDK.
 */
interface Jdk19Builder {
  HttpClient.Builder localAddress(InetAddress address);
}
