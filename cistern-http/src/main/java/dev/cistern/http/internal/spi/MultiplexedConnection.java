package dev.cistern.http.internal.spi;

/** A connection that carries several exchanges at once. It is thread-safe, and never blocks. */
public interface MultiplexedConnection {
  /** Returns how many streams may be open at once. Takes no lock. */
  int maxStreams();

  /** Returns whether new streams may start. Those that have started go on. Takes no lock. */
  boolean isOpen();

  /** Sets what runs, on a worker, when it may take more streams than before. */
  void onMoreRoom(Runnable action);

  /** Returns a stream of which the server knows nothing yet. */
  MultiplexedStream newStream();

  /** Closes the socket, and fails the streams that have not ended. */
  void close();
}
