package dev.cistern.http.internal.exec;

import dev.cistern.http.internal.call.HttpCall;
import dev.cistern.http.internal.call.IoFailures;
import dev.cistern.http.internal.call.Request;
import dev.cistern.http.internal.call.Response;
import dev.cistern.internal.util.Backoff;
import dev.cistern.internal.util.Nanos;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import org.apache.hc.client5.http.utils.DateUtils;
import org.apache.hc.core5.http.Header;

/**
 * Decides whether a request is tried again, and after what pause. A timeout never is: the time that
 * the caller allowed has been spent.
 */
public final class RetryPolicy {
  /** The answer when there is to be no other attempt. */
  static final long NO = -1;

  private static final Backoff BACK_OFF = new Backoff(100 * Nanos.MILLI, 2 * Nanos.SECOND, 0.75);

  /** Keeps a server from parking a call that has no deadline. */
  private static final long MAX_RETRY_AFTER = 60 * Nanos.SECOND;

  private static final int MAX_UNPROCESSED = 8;

  private final int max;

  RetryPolicy(int max) {
    this.max = max;
  }

  /** Returns the pause in nanoseconds after a failed attempt, or {@link #NO}. */
  public long after(HttpCall call, Request request, IOException failure, boolean reused) {
    if (!IoFailures.isBrokenConnection(failure)
        || !request.canSendAgain()
        || (call.isAttemptSent() && !request.isIdempotent())) {
      return NO;
    }
    // A request that crossed the close of an idle connection says nothing about the server's
    // health.
    return within(call, reused && call.retries() == 0 ? 0 : backOff(call.retries()));
  }

  /** Returns the pause in nanoseconds after a response, or {@link #NO}. */
  public long after(HttpCall call, Response response) {
    if ((response.status() != 429 && response.status() != 503) || !mayRepeat(response.request())) {
      return NO;
    }
    Header header = response.head().getFirstHeader("Retry-After");
    long asked = header == null ? 0 : retryAfter(header.getValue(), Instant.now());
    // Jitter on top, or all the callers that were turned away would come back together.
    return asked > MAX_RETRY_AFTER ? NO : within(call, asked + backOff(call.retries()));
  }

  /**
   * Returns the pause after the server has left a request unprocessed, or {@link #NO}. Servers do
   * so whenever they rotate a connection, so these attempts do not count as retries.
   */
  static long afterUnprocessed(HttpCall call, Request request, int timesBefore) {
    long pause = timesBefore < 3 ? 0 : backOff(timesBefore - 3);
    boolean may = timesBefore < MAX_UNPROCESSED && request.canSendAgain();
    return may && pause < call.remaining() ? pause : NO;
  }

  /** Returns whether the request would get another attempt if its connection broke. */
  boolean canRepeat(HttpCall call, Request request) {
    return call.retries() < max && request.isIdempotent() && request.isRepeatable();
  }

  public static long backOff(int retriesSoFar) {
    return BACK_OFF.after(retriesSoFar + 1);
  }

  /** Reads seconds or a date. Anything else asks for nothing. */
  public static long retryAfter(String value, Instant now) {
    if (value.matches("\\d+")) {
      return value.length() > 9 ? Nanos.FOREVER : Nanos.SECOND * Long.parseLong(value);
    }
    Instant date = DateUtils.parseStandardDate(value);
    return date == null || date.isBefore(now) ? 0 : Nanos.of(Duration.between(now, date));
  }

  /** Gives up if the pause would pass the deadline, so that the caller sees the real error. */
  private long within(HttpCall call, long pause) {
    return call.retries() < max && pause < call.remaining() ? pause : NO;
  }

  private static boolean mayRepeat(Request request) {
    return request.isIdempotent() && request.canSendAgain();
  }
}
