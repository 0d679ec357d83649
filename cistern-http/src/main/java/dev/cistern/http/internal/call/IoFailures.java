package dev.cistern.http.internal.call;

import java.io.EOFException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.net.ConnectException;
import java.net.NoRouteToHostException;
import java.net.ProtocolException;
import java.net.SocketException;
import java.net.UnknownHostException;
import java.util.List;
import java.util.concurrent.CompletionException;
import java.util.function.Function;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLHandshakeException;
import javax.net.ssl.SSLPeerUnverifiedException;
import org.apache.hc.core5.http.NoHttpResponseException;

/** Sorts failures by kind. */
public final class IoFailures {
  private record Kind(Class<?> type, Function<String, IOException> constructor) {}

  /** The types that callers catch by name, each before its supertype. */
  private static final List<Kind> KINDS =
      List.of(
          new Kind(ConnectException.class, ConnectException::new),
          new Kind(NoRouteToHostException.class, NoRouteToHostException::new),
          new Kind(SocketException.class, SocketException::new),
          new Kind(UnknownHostException.class, UnknownHostException::new),
          new Kind(SSLHandshakeException.class, SSLHandshakeException::new),
          new Kind(SSLPeerUnverifiedException.class, SSLPeerUnverifiedException::new),
          new Kind(SSLException.class, SSLException::new),
          new Kind(ProtocolException.class, ProtocolException::new),
          new Kind(FileNotFoundException.class, FileNotFoundException::new),
          new Kind(NoHttpResponseException.class, NoHttpResponseException::new));

  /** Causes can form a loop. */
  private static final int MAX_DEPTH = 16;

  private IoFailures() {}

  /** Returns whether the failure or one of its causes is of the type. */
  public static boolean has(Throwable failure, Class<? extends Throwable> type) {
    Throwable cause = failure;
    for (int depth = 0; cause != null && depth < MAX_DEPTH; depth++) {
      if (type.isInstance(cause)) {
        return true;
      }
      cause = cause.getCause();
    }
    return false;
  }

  /** Returns whether the connection was refused or broke, so that another may do better. */
  public static boolean isBrokenConnection(IOException failure) {
    return failure instanceof SocketException
        || failure instanceof NoHttpResponseException
        || (failure instanceof SSLException
            && (has(failure, SocketException.class) || has(failure, EOFException.class)));
  }

  /** Returns what a future failed with, as an {@link IOException}. */
  public static IOException unwrap(Throwable failure) {
    Throwable cause = failure instanceof CompletionException ? failure.getCause() : failure;
    return cause instanceof IOException io ? io : new IOException(cause);
  }

  /** Returns a failure of the same kind with a fuller message. */
  public static IOException reworded(IOException failure, String message) {
    for (Kind kind : KINDS) {
      if (kind.type.isInstance(failure)) {
        IOException same = kind.constructor.apply(message);
        same.initCause(failure);
        return same;
      }
    }
    return new IOException(message, failure);
  }
}
