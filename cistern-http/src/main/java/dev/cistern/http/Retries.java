package dev.cistern.http;

import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.hc.client5.http.utils.DateUtils;
import org.apache.hc.core5.http.Header;

/**
 * Decides whether a request is tried again, and after what pause. A timeout never is: the time that
 * the caller allowed has been spent.
 */
final class Retries {
  /** The answer when there is to be no other attempt. */
  static final long NO = -1;

  private static final long FIRST_BACK_OFF = Times.millis(100);
  private static final long MAX_BACK_OFF = Times.millis(2000);

  /** Keeps a server from parking a call that has no deadline. */
  private static final long MAX_RETRY_AFTER = Times.millis(60_000);

  private final int max;

  Retries(int max) {
    this.max = max;
  }

  /** Returns the pause in nanoseconds after a failed attempt, or {@link #NO}. */
  long after(Call call, Request request, IOException failure, boolean reused) {
    Phase phase = call.progress().phase();
    boolean sent = phase == Phase.UPLOAD || phase == Phase.RESPONSE_HEADERS;
    if (!Failures.isBrokenConnection(failure) || (sent && !mayRepeat(request))) {
      return NO;
    }
    // A request that crossed the close of an idle connection says nothing about the server's
    // health.
    return within(call, reused && call.retries() == 0 ? 0 : backOff(call.retries()));
  }

  /** Returns the pause in nanoseconds after a response, or {@link #NO}. */
  long after(Call call, Response response) {
    if ((response.status() != 429 && response.status() != 503) || !mayRepeat(response.request())) {
      return NO;
    }
    Header header = response.head().getFirstHeader("Retry-After");
    long asked = header == null ? 0 : retryAfter(header.getValue(), Instant.now());
    // Jitter on top, or all the callers that were turned away would come back together.
    return asked > MAX_RETRY_AFTER ? NO : within(call, asked + backOff(call.retries()));
  }

  /** Returns whether the request would get another attempt if its connection broke. */
  boolean canRepeat(Call call, Request request) {
    return call.retries() < max && mayRepeat(request);
  }

  static long backOff(int retriesSoFar) {
    long ceiling = Math.min(MAX_BACK_OFF, FIRST_BACK_OFF << Math.min(retriesSoFar, 10));
    return ThreadLocalRandom.current().nextLong(ceiling / 4, ceiling);
  }

  /** Reads seconds or a date. Anything else asks for nothing. */
  static long retryAfter(String value, Instant now) {
    if (value.matches("\\d+")) {
      return value.length() > 9 ? Times.FOREVER : Times.millis(1000 * Long.parseLong(value));
    }
    Instant date = DateUtils.parseStandardDate(value);
    return date == null || date.isBefore(now) ? 0 : Times.nanos(Duration.between(now, date));
  }

  /** The real error now is worth more than a timeout later. */
  private long within(Call call, long pause) {
    return call.retries() < max && pause < call.remaining() ? pause : NO;
  }

  private static boolean mayRepeat(Request request) {
    return request.isIdempotent() && request.isRepeatable();
  }
}
