package dev.cistern.benchmarks.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.EOFException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.util.Arrays;

/** The limit: writes fixed bytes, and reads up to the end of a body of known size. */
final class RawSocket {
  private final Socket socket;
  private final byte[] request;
  private final byte[] buffer = new byte[8192];
  private int responseLength = Integer.MAX_VALUE;

  RawSocket(URI uri) {
    request =
        "GET %s HTTP/1.1\r\nHost: %s\r\n\r\n"
            .formatted(uri.getPath(), uri.getAuthority())
            .getBytes(ISO_8859_1);
    try {
      socket = new Socket(InetAddress.getLoopbackAddress(), uri.getPort());
      socket.setTcpNoDelay(true);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  byte[] get() throws IOException {
    socket.getOutputStream().write(request);
    int filled = 0;
    while (filled < responseLength) {
      int count = socket.getInputStream().read(buffer, filled, buffer.length - filled);
      if (count < 0) {
        throw new EOFException();
      }
      filled += count;
      if (responseLength == Integer.MAX_VALUE) {
        int head = new String(buffer, 0, filled, ISO_8859_1).indexOf("\r\n\r\n");
        responseLength = head < 0 ? responseLength : head + 4 + Turns.BODY;
      }
    }
    return Arrays.copyOfRange(buffer, filled - Turns.BODY, filled);
  }
}
