package dev.cistern.testbed;

import static dev.cistern.testbed.ServerProcess.HOST;
import static dev.cistern.testbed.ServerProcess.unchecked;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;

/**
 * A TCP relay to a loopback port, through which a test breaks the network.
 *
 * <p>A frozen connection passes nothing either way, not even a close, and loses nothing: after
 * {@link #thaw} it carries on. A connection that is frozen from its start completes the TCP
 * handshake, as one to a hung server does, and does not reach the target until it thaws.
 */
public final class Relay implements AutoCloseable {
  private final ServerSocket listener;
  private final AtomicLong roundTrips = new AtomicLong();
  private volatile int target;
  private volatile Duration delay = Duration.ZERO;

  // Guarded by this.
  private final Set<Link> links = new HashSet<>();
  private boolean freezeNew;
  private int freezeNext;
  private long replyAllowance = Link.UNLIMITED;
  private int accepted;

  private Relay(int target) {
    this.target = target;
    this.listener = unchecked(() -> new ServerSocket(0, 1000, InetAddress.getAllByName(HOST)[0]));
  }

  /** Starts a relay to the given loopback port. */
  public static Relay to(int port) {
    Relay relay = new Relay(port);
    Link.spawn(relay::acceptAll);
    return relay;
  }

  public int port() {
    return listener.getLocalPort();
  }

  /** Freezes existing and new connections. */
  public synchronized void freeze() {
    freezeExisting();
    freezeNew();
  }

  /** Freezes the connections that exist now, like a firewall that has forgotten them. */
  public synchronized void freezeExisting() {
    links.forEach(Link::freeze);
  }

  /** Freezes the connections made from now on. */
  public synchronized void freezeNew() {
    freezeNew = true;
  }

  /** Freezes the next connection made. Each call adds one. */
  public synchronized void freezeNext() {
    freezeNext++;
  }

  /**
   * Freezes each connection, existing or new, when the server sends more than {@code bytes} further
   * bytes on it. With zero a request still reaches the server, and its answer never comes.
   */
  public synchronized void freezeAfter(long bytes) {
    freezeNewAfter(bytes);
    links.forEach(link -> link.allowReplies(bytes));
  }

  /** Like {@link #freezeAfter}, for new connections only. */
  public synchronized void freezeNewAfter(long bytes) {
    replyAllowance = bytes;
  }

  /** Lets new connections work again. Frozen ones stay frozen. */
  public synchronized void thawNew() {
    freezeNew = false;
    freezeNext = 0;
    replyAllowance = Link.UNLIMITED;
  }

  /** Ends every freeze. */
  public synchronized void thaw() {
    thawNew();
    links.forEach(Link::thaw);
  }

  /** Breaks every existing connection with a TCP reset to both ends. */
  public synchronized void reset() {
    links.forEach(Link::reset);
    links.clear();
  }

  /** Holds back the start of each answer, so that every round trip takes that much longer. */
  public void delay(Duration perRoundTrip) {
    delay = perRoundTrip;
  }

  /** Sends new connections to another port, like a changed DNS record. Existing ones stay. */
  public void retarget(int port) {
    target = port;
  }

  /** Returns how often, over all connections, a server has begun to answer a client's bytes. */
  public long roundTrips() {
    return roundTrips.get();
  }

  /** Returns how many connections clients have made so far. */
  public synchronized int accepted() {
    return accepted;
  }

  /** Returns how many connections are not yet known to be closed. */
  public synchronized int open() {
    links.removeIf(Link::isClosed);
    return links.size();
  }

  @Override
  public synchronized void close() {
    Link.closeQuietly(listener);
    reset();
  }

  int target() {
    return target;
  }

  /** Counts a round trip, and returns how long to hold back its answer. */
  Duration answerBegins() {
    roundTrips.incrementAndGet();
    return delay;
  }

  private void acceptAll() {
    try {
      while (true) {
        admit(listener.accept());
      }
    } catch (IOException closed) {
      close();
    }
  }

  private synchronized void admit(Socket client) {
    Link link = new Link(this, client);
    accepted++;
    link.allowReplies(replyAllowance);
    if (freezeNew || freezeNext > 0) {
      freezeNext = Math.max(0, freezeNext - 1);
      link.freeze();
    }
    if (listener.isClosed()) {
      link.reset();
      return;
    }
    links.removeIf(Link::isClosed);
    links.add(link);
    Link.spawn(link::run);
  }
}
