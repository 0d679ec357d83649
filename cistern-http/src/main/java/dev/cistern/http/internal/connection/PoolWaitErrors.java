package dev.cistern.http.internal.connection;

import dev.cistern.DeadlineExceededException;
import dev.cistern.Holder;
import dev.cistern.PoolUnavailableException;
import dev.cistern.http.internal.call.CallErrors;
import dev.cistern.http.internal.call.HttpCall;
import dev.cistern.internal.util.Nanos;
import java.io.IOException;
import java.util.Comparator;
import java.util.List;
import java.util.function.Supplier;

/** Words a failed wait for a connection: the pool's diagnosis, and what one pool cannot know. */
final class PoolWaitErrors {
  private static final int HOLDERS_SHOWN = 5;

  /**
   * Who else is there.
   *
   * @param streams the calls on the route's HTTP/2 connections
   * @param everywhere the holders on all routes, if it is maxTotal that was reached
   * @param someReserved whether part of maxTotal is unused, and kept for other hosts
   */
  record Crowding(
      List<Holder> streams, List<Holder> everywhere, int maxTotal, boolean someReserved) {}

  private PoolWaitErrors() {}

  static IOException explain(
      HttpCall call, Throwable failure, String thread, Supplier<Crowding> crowding) {
    boolean byDeadline = failure instanceof DeadlineExceededException;
    Throwable cause = byDeadline ? failure.getCause() : failure;
    if (!(cause instanceof PoolUnavailableException refusal)) {
      return byDeadline ? CallErrors.expired(call, "", failure) : new IOException(failure);
    } else if (refusal.reason() == PoolUnavailableException.Reason.CLOSED) {
      return new IOException("the client is closed", refusal);
    }
    String detail = diagnosis(refusal, thread, crowding.get());
    if (refusal.reason() == PoolUnavailableException.Reason.OVERLOADED) {
      return CallErrors.timeout(call, "no connection would be free in time", detail, refusal);
    } else if (byDeadline || call.remaining() <= 0) {
      return CallErrors.expired(call, detail, refusal);
    }
    String maxWait = Nanos.format(call.limits().maxWait());
    return CallErrors.timeout(
        call, "no connection was free within the maxWait of " + maxWait, detail, refusal);
  }

  private static String diagnosis(
      PoolUnavailableException refusal, String thread, Crowding crowding) {
    StringBuilder text = new StringBuilder("\n").append(refusal.getMessage());
    if (!crowding.streams.isEmpty()) {
      text.append("\nAll the streams that the server allows are in use.");
      list(text, crowding.streams);
    }
    if (refusal.holders().stream().anyMatch(holder -> holder.threadName().equals(thread))) {
      text.append("\nThe thread that waits holds some itself.");
      text.append(" Only if it needs them all at once, raise maxPerHost.");
    }
    if (!crowding.everywhere.isEmpty()) {
      text.append("\nAll %d connections of maxTotal are in use".formatted(crowding.maxTotal));
      text.append(crowding.someReserved ? ", or kept for hosts that have fewer" : "");
      text.append(". Close each response, or raise maxTotal.");
      list(text, crowding.everywhere);
    }
    return text.toString();
  }

  private static void list(StringBuilder text, List<Holder> holders) {
    text.append(" Held longest:");
    holders.stream()
        .sorted(Comparator.comparing(Holder::heldFor).reversed())
        .limit(HOLDERS_SHOWN)
        .forEach(
            holder -> {
              text.append("\n   ").append(holder.activity());
              holder.callSite().ifPresent(site -> text.append(", borrowed at ").append(site));
            });
  }
}
