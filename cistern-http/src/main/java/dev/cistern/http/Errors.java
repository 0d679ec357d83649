package dev.cistern.http;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.SocketTimeoutException;
import java.net.http.HttpConnectTimeoutException;
import java.net.http.HttpTimeoutException;
import java.util.EnumSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Words the failures of a call: what it was doing, what ended it, and what the server may have. */
final class Errors {
  private static final Set<Phase> CONNECTING =
      EnumSet.of(Phase.DNS, Phase.CONNECT, Phase.TUNNEL, Phase.TLS);

  private Errors() {}

  /** Returns what to tell the caller of a failure that the driving thread met. */
  static IOException explain(Call call, IOException failure) {
    if (Thread.currentThread().isInterrupted()) {
      return stopped(call, "was interrupted");
    }
    if (failure instanceof HttpTimeoutException || failure instanceof ProxyException) {
      return failure;
    }
    if (call.remaining() <= 0) {
      return expired(call, "", null);
    }
    if (Failures.has(failure, SocketTimeoutException.class)) {
      return timeout(call, "nothing happened for the " + silenceLimit(call), "", failure);
    }
    String cause = failure.getMessage() == null ? failure.toString() : failure.getMessage();
    String stop = cause.endsWith(".") ? "" : ".";
    return Failures.reworded(
        failure,
        "%s failed in the %s%s: %s%s%s"
            .formatted(call, call.progress().phase(), history(call), cause, stop, doubt(call)));
  }

  static InterruptedIOException stopped(Call call, String why) {
    return new InterruptedIOException(call + " " + why + "." + doubt(call));
  }

  /** Returns the error for the passing of the deadline. */
  static HttpTimeoutException expired(Call call, String detail, @Nullable Throwable cause) {
    String budget = Times.format(call.budget());
    String limit =
        call.budget() < call.limits().deadline()
            ? "the enclosing Deadline, which left it " + budget + ", passed"
            : "its deadline of " + budget + " passed";
    return timeout(call, limit, detail, cause);
  }

  /** Returns a timeout's error, which names the phase. */
  static HttpTimeoutException timeout(
      Call call, String limit, String detail, @Nullable Throwable cause) {
    Phase phase = call.progress().phase();
    String message =
        "%s timed out in the %s%s: %s.%s%s"
            .formatted(call, phase, history(call), limit, doubt(call), detail);
    HttpTimeoutException timeout =
        CONNECTING.contains(phase)
            ? new HttpConnectTimeoutException(message)
            : new HttpTimeoutException(message);
    timeout.initCause(cause);
    return timeout;
  }

  private static String silenceLimit(Call call) {
    Limits limits = call.limits();
    boolean byConnect =
        switch (call.progress().phase()) {
          case CONNECT -> true;
          case TUNNEL, TLS -> limits.connect() < limits.silence();
          default -> false;
        };
    return byConnect
        ? "connectTimeout of " + Times.format(limits.connect())
        : "readTimeout of " + Times.format(limits.silence());
  }

  private static String history(Call call) {
    return after(call.redirects(), "redirect", "redirects")
        + after(call.retries(), "retry", "retries");
  }

  private static String after(int count, String one, String many) {
    return count == 0 ? "" : ", after " + count + " " + (count == 1 ? one : many);
  }

  private static String doubt(Call call) {
    return call.hasSentUnsafe() ? " The request may have been processed." : "";
  }
}
