package dev.cistern.testbed.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.Socket;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.function.Consumer;

/** One client's connection to a {@link ScriptedServer}. Text is ISO-8859-1, a byte a character. */
public final class Peer {
  private static final int DRIP_MILLIS = 40;

  private final int number;
  private final Socket socket;
  private final InputStream in;
  private final Consumer<Received> log;

  Peer(int number, Socket socket, Consumer<Received> log) throws IOException {
    this.number = number;
    this.socket = socket;
    this.in = new BufferedInputStream(socket.getInputStream());
    this.log = log;
  }

  /** Returns which connection of the server this is, from 1. */
  public int number() {
    return number;
  }

  public Socket socket() {
    return socket;
  }

  /** Reads a whole request, and only then adds it to the server's list. */
  public Received read() throws IOException {
    Received head = readHead();
    ByteArrayOutputStream body = new ByteArrayOutputStream();
    readBody(head, body);
    Received whole =
        new Received(
            number, head.method(), head.target(), head.headers(), body.toString(ISO_8859_1));
    log.accept(whole);
    return whole;
  }

  /** Reads up to the body. */
  public Received readHead() throws IOException {
    String[] start = line().split(" ", 3);
    Map<String, String> headers = new LinkedHashMap<>();
    for (String line = line(); !line.isEmpty(); line = line()) {
      String[] header = line.split(":", 2);
      headers.merge(header[0].toLowerCase(Locale.ROOT), header[1].strip(), (a, b) -> a + ", " + b);
    }
    return new Received(number, start[0], start[1], headers, "");
  }

  /** Copies the body, and returns its length. Throws if it is cut short. */
  public long readBody(Received head, OutputStream sink) throws IOException {
    if (head.header("transfer-encoding") == null) {
      return copy(Long.parseLong(head.headers().getOrDefault("content-length", "0")), sink);
    }
    long total = 0;
    long size;
    do {
      size = Long.parseLong(line(), 16);
      total += copy(size, sink);
      line();
    } while (size > 0);
    return total;
  }

  public void write(String text) throws IOException {
    socket.getOutputStream().write(text.getBytes(ISO_8859_1));
  }

  /** Writes the text again and again, at full speed, until the client goes. */
  public void flood(String text) throws IOException {
    String many = text.repeat(Math.max(1, 8192 / text.length()));
    while (true) {
      write(many);
    }
  }

  /** Writes the text again and again, too often for any read timeout, until the client goes. */
  public void drip(String text) throws IOException, InterruptedException {
    while (true) {
      write(text);
      Thread.sleep(DRIP_MILLIS);
    }
  }

  /** Neither reads nor writes until the server is closed. */
  public void hang() throws InterruptedException {
    new CountDownLatch(1).await();
  }

  /** Reads, and says nothing, until the client goes. */
  public void awaitClose() throws IOException {
    in.transferTo(OutputStream.nullOutputStream());
  }

  private long copy(long length, OutputStream sink) throws IOException {
    byte[] buffer = new byte[(int) Math.min(length, 65_536)];
    for (long left = length; left > 0; ) {
      int count = in.read(buffer, 0, (int) Math.min(left, buffer.length));
      if (count < 0) {
        throw new EOFException();
      }
      sink.write(buffer, 0, count);
      left -= count;
    }
    return length;
  }

  private String line() throws IOException {
    StringBuilder line = new StringBuilder();
    for (int c = in.read(); c != '\n'; c = in.read()) {
      if (c < 0) {
        throw new EOFException();
      }
      line.append((char) c);
    }
    return line.toString().stripTrailing();
  }
}
