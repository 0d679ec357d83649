package dev.cistern.testbed.http;

import static dev.cistern.testbed.ServerProcess.HOST;

import dev.cistern.testbed.Authority;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/** A loopback server that does on each connection what its script says, however wrong. */
public final class ScriptedServer implements AutoCloseable {
  /** What to do with one connection, which is closed when the script ends or throws. */
  @FunctionalInterface
  public interface Script {
    void run(Peer peer) throws Exception;
  }

  /** The bytes to send for a request, as {@link #response} makes them. */
  @FunctionalInterface
  public interface Answers {
    String to(Received request) throws Exception;
  }

  private final ServerSocket listener;
  private final @Nullable SSLContext tls;
  private final Script script;
  private final Queue<Received> requests = new ConcurrentLinkedQueue<>();
  private final Set<Socket> open = ConcurrentHashMap.newKeySet();
  private final AtomicInteger accepted = new AtomicInteger();
  private final ExecutorService threads =
      Executors.newCachedThreadPool(
          task -> {
            Thread thread = new Thread(task, "scripted-server");
            thread.setDaemon(true);
            return thread;
          });

  private ScriptedServer(@Nullable SSLContext tls, Script script) {
    this(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), tls, script);
  }

  private ScriptedServer(InetSocketAddress address, @Nullable SSLContext tls, Script script) {
    this.tls = tls;
    this.script = script;
    try {
      listener = new ServerSocket(address.getPort(), 1000, address.getAddress());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    threads.execute(this::accept);
  }

  public static ScriptedServer start(Script script) {
    return new ScriptedServer(null, script);
  }

  /** Starts one on a given loopback address and port. */
  public static ScriptedServer start(InetSocketAddress address, Script script) {
    return new ScriptedServer(address, null, script);
  }

  /** Starts one that {@link Authority#shared} certifies for localhost and 127.0.0.1. */
  public static ScriptedServer startTls(Script script) {
    return startTls(Authority.shared().issue("localhost", HOST), script);
  }

  public static ScriptedServer startTls(Authority.Identity identity, Script script) {
    return new ScriptedServer(identity.serverContext(), script);
  }

  /** Returns a script that answers each request, and keeps the connection. */
  public static Script answering(Answers answers) {
    return peer -> {
      while (true) {
        peer.write(answers.to(peer.read()));
      }
    };
  }

  /** Returns a whole response. Each header is {@code "Name: value"}. */
  public static String response(int status, String body, String... headers) {
    StringBuilder text = new StringBuilder("HTTP/1.1 " + status + " Scripted\r\n");
    for (String header : headers) {
      text.append(header).append("\r\n");
    }
    return text + "Content-Length: " + body.length() + "\r\n\r\n" + body;
  }

  public int port() {
    return listener.getLocalPort();
  }

  public URI uri(String path) {
    return URI.create((tls == null ? "http://" : "https://") + HOST + ":" + port() + path);
  }

  /** Returns the requests that {@link Peer#read} got whole, the oldest first. */
  public List<Received> requests() {
    return List.copyOf(requests);
  }

  public int accepted() {
    return accepted.get();
  }

  /** Returns how many scripts are running. */
  public int open() {
    return open.size();
  }

  @Override
  public void close() {
    threads.shutdownNow();
    try (listener) {
      for (Socket socket : open) {
        socket.close();
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void accept() {
    try {
      while (true) {
        Socket socket = listener.accept();
        open.add(socket);
        int number = accepted.incrementAndGet();
        threads.execute(() -> serve(socket, number));
      }
    } catch (IOException | RejectedExecutionException closed) {
      // The server was closed.
    }
  }

  private void serve(Socket socket, int number) {
    try (socket) {
      socket.setTcpNoDelay(true);
      Socket outer = tls == null ? socket : tls.getSocketFactory().createSocket(socket, null, true);
      script.run(new Peer(number, outer, requests::add));
    } catch (Exception gone) {
      // Most scripts end because the client has left.
    } finally {
      open.remove(socket);
    }
  }
}
