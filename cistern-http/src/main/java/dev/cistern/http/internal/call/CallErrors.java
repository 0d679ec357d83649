package dev.cistern.http.internal.call;

import dev.cistern.http.Phase;
import dev.cistern.http.ProxyException;
import dev.cistern.internal.util.Nanos;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.SocketTimeoutException;
import java.net.http.HttpConnectTimeoutException;
import java.net.http.HttpTimeoutException;
import java.util.EnumSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Builds a call's exceptions, which name the phase and the limit, and say if it may have run. */
public final class CallErrors {
  private static final Set<Phase> CONNECTING =
      EnumSet.of(Phase.DNS, Phase.CONNECT, Phase.TUNNEL, Phase.TLS);

  private CallErrors() {}

  /** Returns what to tell the caller of a failure that the driving thread met. */
  public static IOException explain(HttpCall call, IOException failure) {
    return explain(call, "in the " + call.progress().phase(), failure);
  }

  static IOException explain(HttpCall call, String where, IOException failure) {
    if (Thread.currentThread().isInterrupted()) {
      return stopped(call, "was interrupted");
    }
    if (failure instanceof HttpTimeoutException || failure instanceof ProxyException) {
      return failure;
    }
    if (call.remaining() <= 0) {
      return expired(call, "", null);
    }
    if (IoFailures.has(failure, SocketTimeoutException.class)) {
      return timeout(call, "nothing happened for the " + silenceLimit(call), "", failure);
    }
    String cause = failure.getMessage() == null ? failure.toString() : failure.getMessage();
    String stop = cause.endsWith(".") ? "" : ".";
    return IoFailures.reworded(
        failure,
        "%s failed %s%s: %s%s%s"
            .formatted(call, where, history(call), cause, stop, processedNote(call)));
  }

  static InterruptedIOException stopped(HttpCall call, String why) {
    return new InterruptedIOException(call + " " + why + "." + processedNote(call));
  }

  /** Returns the error for the passing of the deadline. */
  public static HttpTimeoutException expired(
      HttpCall call, String detail, @Nullable Throwable cause) {
    String budget = Nanos.format(call.budget());
    String limit =
        call.isLimitedFromOutside()
            ? "the enclosing Deadline, which left it " + budget + ", passed"
            : "its deadline of " + budget + " passed";
    return timeout(call, limit, detail, cause);
  }

  /** Returns a timeout's error, which names the phase. */
  public static HttpTimeoutException timeout(
      HttpCall call, String limit, String detail, @Nullable Throwable cause) {
    Phase phase = call.progress().phase();
    String message =
        "%s timed out in the %s%s: %s.%s%s"
            .formatted(call, phase, history(call), limit, processedNote(call), detail);
    HttpTimeoutException timeout =
        CONNECTING.contains(phase)
            ? new HttpConnectTimeoutException(message)
            : new HttpTimeoutException(message);
    timeout.initCause(cause);
    return timeout;
  }

  private static String silenceLimit(HttpCall call) {
    CallTimeouts limits = call.limits();
    boolean byConnect =
        switch (call.progress().phase()) {
          case CONNECT -> true;
          case TUNNEL, TLS -> limits.connect() < limits.silence();
          default -> false;
        };
    return byConnect
        ? "connectTimeout of " + Nanos.format(limits.connect())
        : "readTimeout of " + Nanos.format(limits.silence());
  }

  private static String history(HttpCall call) {
    return after(call.redirects(), "redirect", "redirects")
        + after(call.retries(), "retry", "retries");
  }

  private static String after(int count, String one, String many) {
    return count == 0 ? "" : ", after " + count + " " + (count == 1 ? one : many);
  }

  private static String processedNote(HttpCall call) {
    return call.isInDoubt() ? " The request may have been processed." : "";
  }
}
