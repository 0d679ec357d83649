package dev.cistern.opentelemetry.internal;

import dev.cistern.Deadline;
import dev.cistern.PoolListener;
import dev.cistern.PoolUnavailableException.Reason;
import io.opentelemetry.api.common.Attributes;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.SpanContext;
import java.time.Duration;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Tells the borrower's span where its time went. A borrow that did not wait adds nothing. */
public record SpanEvents(String pool) implements PoolListener {
  static final String POOL = "cistern.pool.name";

  public static @Nullable String currentTraceId() {
    SpanContext context = Span.current().getSpanContext();
    return context.isValid() ? context.getTraceId() : null;
  }

  @Override
  public void onBorrow(Borrowed event) {
    if (event.waited().toMillis() > 0) {
      add("cistern.pool.wait", event.waited(), "cistern.outcome", "served");
    }
  }

  @Override
  public void onTimeout(TimedOut event) {
    if (event.reason() != Reason.TIMEOUT) {
      String reason = event.reason().name().toLowerCase(Locale.ROOT);
      add("cistern.pool.refused", event.waited(), "cistern.reason", reason);
    } else if (event.deadlineExpired()) {
      add("cistern.deadline.expired", event.waited(), "cistern.phase", "wait");
    } else {
      add("cistern.pool.wait", event.waited(), "cistern.outcome", "timeout");
    }
  }

  @Override
  public void onReturn(Returned event) {
    if (Deadline.current().filter(Deadline::isExpired).isPresent()) {
      add("cistern.deadline.expired", event.held(), "cistern.phase", "hold");
    }
  }

  private void add(String name, Duration took, String key, String value) {
    Span span = Span.current();
    if (span.isRecording()) {
      span.addEvent(
          name,
          Attributes.builder()
              .put(POOL, pool)
              .put("cistern.seconds", took.toNanos() / 1e9)
              .put(key, value)
              .build());
    }
  }
}
