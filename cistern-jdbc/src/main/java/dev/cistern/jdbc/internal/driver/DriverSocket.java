package dev.cistern.jdbc.internal.driver;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.cistern.Action;
import dev.cistern.Work;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.net.Socket;
import java.net.SocketOption;
import java.sql.SQLException;
import java.util.Collections;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * The plain TCP socket under one connection, as far as {@link CapturingSocketFactory} saw it made.
 *
 * <p>Closing it frees a thread that is stuck in a connect, a TLS handshake, a read or a write, and
 * never blocks. No JDBC method promises that: {@code abort} may log in again, or wait for TLS.
 */
public final class DriverSocket {
  /** The name of the factory, for the driver's {@code socketFactory} property. */
  public static final String FACTORY = CapturingSocketFactory.class.getName();

  /** The same for MySQL's driver. */
  public static final String MYSQL_FACTORY =
      DriverSocket.class.getPackageName() + ".MySqlCapturingSocketFactory";

  /** The driver property that carries the {@link #key} to that factory. */
  static final String KEY_PROPERTY = "cisternSocket";

  /** How long one of several hosts may take to say anything, before the driver tries the next. */
  static final int HOST_LIMIT_MILLIS = 4000;

  // A vanished host is noticed after 35 s.
  private static final Map<String, Integer> KEEP_ALIVE =
      Map.of("TCP_KEEPIDLE", 15, "TCP_KEEPINTERVAL", 5, "TCP_KEEPCOUNT", 4);

  private static final Map<String, WeakReference<DriverSocket>> BY_KEY =
      Collections.synchronizedMap(new WeakHashMap<>());

  private static final ThreadLocal<DriverSocket> BY_THREAD = new ThreadLocal<>();
  private static final AtomicLong KEYS = new AtomicLong();

  private final String key = Long.toString(KEYS.incrementAndGet());
  private volatile @Nullable Socket socket;
  // The driver's latest cancel request, for which a running statement waits.
  private volatile @Nullable Socket cancelSocket;
  private volatile @Nullable Thread ownCanceller;
  private final Set<Socket> ofSeveralHosts = ConcurrentHashMap.newKeySet(2);
  private volatile boolean severalHosts;
  private volatile boolean failsOver;
  private volatile Action<SQLException> closeDriver = () -> {};
  private volatile @Nullable Set<Socket> ofWrapper;
  private volatile boolean connected;
  private volatile boolean cut;

  /** Returns whether {@link #MYSQL_FACTORY} can see the driver that it extends. */
  public static boolean fitsMySql() {
    try {
      Class.forName(MYSQL_FACTORY);
      return true;
    } catch (ClassNotFoundException | LinkageError e) {
      return false;
    }
  }

  /** Returns the value for {@code socketFactoryArg}, for a driver that may connect elsewhere. */
  public String key() {
    return key;
  }

  /** Connects, taking the last socket that the driver makes meanwhile as the connection's. */
  public <T> T connect(Work<T, SQLException> driver) throws SQLException {
    BY_KEY.put(key, new WeakReference<>(this));
    BY_THREAD.set(this);
    try {
      return driver.run();
    } finally {
      BY_THREAD.remove();
      if (!severalHosts) {
        BY_KEY.remove(key);
      }
      connected = true;
      Set<Socket> candidates = ofWrapper;
      if (candidates != null) {
        ofWrapper = null;
        candidates.removeIf(Socket::isClosed);
        socket = candidates.size() == 1 ? candidates.iterator().next() : null;
      }
    }
  }

  /** Takes a socket as the connection's only if the login has left no other open. */
  void expectWrapper() {
    ofWrapper = ConcurrentHashMap.newKeySet(2);
  }

  /** Limits the wait for each host. The connection may then hold a socket to each. */
  void expectSeveralHosts() {
    severalHosts = true;
  }

  /** Has the driver's sockets be {@link FailoverSocket}s. */
  void expectFailover() {
    failsOver = true;
  }

  /** Sets how a driver that would reconnect is closed, by the first call that meets the cut. */
  public void closeDriverWith(Action<SQLException> close) {
    closeDriver = close;
  }

  void closeDriver() {
    try {
      closeDriver.run();
    } catch (SQLException e) {
      LoggerFactory.getLogger(DriverSocket.class).trace("The driver has met the cut again", e);
    }
  }

  /** Has the operating system probe the link while it is quiet. Drivers set theirs at the login. */
  @SuppressWarnings("unchecked")
  public void keepAlive() {
    Socket current = socket;
    try {
      if (current != null) {
        current.setKeepAlive(true);
        for (SocketOption<?> option : current.supportedOptions()) {
          if (KEEP_ALIVE.containsKey(option.name())) {
            current.setOption((SocketOption<Integer>) option, KEEP_ALIVE.get(option.name()));
          }
        }
      }
    } catch (IOException | UnsupportedOperationException e) {
      LoggerFactory.getLogger(DriverSocket.class).debug("TCP keep-alive is not available", e);
    }
  }

  /** Returns a number that stays the same while one read or write lasts; 0 if none is seen. */
  public long blockedIn() {
    return socket instanceof WatchedSocket watched ? watched.blockedIn() : 0;
  }

  /** Sets who is told of reads and writes, and returns whether they can be seen. */
  @CanIgnoreReturnValue
  public boolean tell(Traffic traffic) {
    if (socket instanceof WatchedSocket watched) {
      watched.traffic = traffic;
      return true;
    }
    return false;
  }

  /** Returns the link's round trip as the login showed it; 0 if unknown. Ends that timing. */
  public long roundTrip() {
    return socket instanceof WatchedSocket watched ? watched.roundTrip() : 0;
  }

  /** Returns whether the server has said something to the login within this many nanoseconds. */
  public boolean hasHeardWithin(long nanos) {
    return socket instanceof WatchedSocket watched && watched.hasHeardWithin(nanos);
  }

  /** Returns a number that grows whenever the server is heard. */
  public long answers() {
    return socket instanceof WatchedSocket watched ? watched.answers() : 0;
  }

  Socket newSocket() {
    Socket made =
        failsOver
            ? new FailoverSocket(this)
            : new WatchedSocket(severalHosts ? HOST_LIMIT_MILLIS : 0, !connected);
    made(made);
    return made;
  }

  boolean isConnected() {
    return connected;
  }

  boolean isCut() {
    return cut;
  }

  /** Takes a socket that was found some other way, unless the factory has made one. */
  public void offer(Socket found) {
    if (socket == null) {
      socket = found;
    }
  }

  /** Sends a cancel request whose socket {@link #cut} leaves open, so that it can still arrive. */
  public void cancelWith(Action<SQLException> request) throws SQLException {
    ownCanceller = Thread.currentThread();
    try {
      request.run();
    } finally {
      ownCanceller = null;
    }
  }

  /** Lets go of a socket that the connection no longer uses, or not alone. */
  public void forget() {
    socket = null;
  }

  public boolean hasSocket() {
    return socket != null;
  }

  /** Returns whether the server has sent bytes that the driver has not read. */
  public boolean hasInput() throws IOException {
    Socket current = socket;
    return current != null && current.getInputStream().available() > 0;
  }

  /** Closes the socket, and fails a connect that is still in progress. */
  public void cut() {
    cut = true;
    close(socket);
    close(cancelSocket);
    ofSeveralHosts.forEach(DriverSocket::close);
  }

  static @Nullable DriverSocket connectingWith(String key) {
    WeakReference<DriverSocket> known = BY_KEY.get(key);
    return known == null ? null : known.get();
  }

  static @Nullable DriverSocket connectingOnThisThread() {
    return BY_THREAD.get();
  }

  @SuppressWarnings("ReferenceEquality")
  void made(Socket made) {
    if (severalHosts && ownCanceller != Thread.currentThread()) {
      ofSeveralHosts.removeIf(Socket::isClosed);
      ofSeveralHosts.add(made);
    }
    if (!connected) {
      Set<Socket> candidates = ofWrapper;
      if (candidates != null) {
        candidates.add(made);
      }
      socket = made;
      if (cut && !failsOver) {
        close(made);
      }
    } else if (ownCanceller != Thread.currentThread()) {
      cancelSocket = made;
    }
  }

  private static void close(@Nullable Socket socket) {
    try {
      if (socket instanceof FailoverSocket ofFailover) {
        ofFailover.cut();
      } else if (socket != null) {
        socket.close();
      }
    } catch (IOException e) {
      LoggerFactory.getLogger(DriverSocket.class).debug("Closing a socket failed", e);
    }
  }
}
