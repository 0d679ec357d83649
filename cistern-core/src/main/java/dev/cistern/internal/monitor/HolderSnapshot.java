package dev.cistern.internal.monitor;

import dev.cistern.Holder;
import dev.cistern.Operation;
import dev.cistern.internal.util.Nanos;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A holder as it was at one moment. */
public record HolderSnapshot(
    long id,
    String threadName,
    Duration heldFor,
    @Nullable BorrowTrace trace,
    String activity,
    boolean isLongHoldExpected,
    Optional<Operation> operation,
    Optional<String> traceId,
    Optional<String> backendId,
    Optional<String> blockedBy,
    Optional<String> sql)
    implements Holder {

  /** Makes one that tells nothing of a request or a server. */
  public HolderSnapshot(
      long id,
      String threadName,
      Duration heldFor,
      @Nullable BorrowTrace trace,
      String activity,
      boolean isLongHoldExpected) {
    this(
        id,
        threadName,
        heldFor,
        trace,
        activity,
        isLongHoldExpected,
        Optional.empty(),
        Optional.empty(),
        Optional.empty(),
        Optional.empty(),
        Optional.empty());
  }

  /** Returns the holder with the stack that its layer captured. */
  public static Holder withTrace(Holder of, @Nullable BorrowTrace trace) {
    return new HolderSnapshot(
        of.id(),
        of.threadName(),
        of.heldFor(),
        trace,
        of.activity(),
        of.isLongHoldExpected(),
        of.operation(),
        of.traceId(),
        of.backendId(),
        of.blockedBy(),
        of.sql());
  }

  @Override
  public List<StackTraceElement> borrowStack() {
    return trace == null ? List.of() : trace.frames();
  }

  @Override
  public Optional<StackTraceElement> callSite() {
    return trace == null ? Optional.empty() : trace.callSite();
  }

  /** Words where a holder borrowed. */
  public static String siteOf(Holder holder) {
    return holder.callSite().map(StackFrames::format).orElse("(borrow not traced)");
  }

  /** Words all that is known of a holder, which is too much for an exception's message. */
  public static String forLog(Holder holder) {
    return holder + part(", trace ", holder.traceId()) + part(", SQL: ", holder.sql());
  }

  @Override
  public String toString() {
    return "%s held %s by thread \"%s\"%s%s%s%s"
        .formatted(
            siteOf(this),
            Nanos.format(Nanos.of(heldFor)),
            threadName,
            part(" for ", operation),
            activity.isEmpty() ? "" : ", " + activity,
            part(", backend ", backendId),
            part(", blocked by backend ", blockedBy));
  }

  private static String part(String label, Optional<?> value) {
    return value.map(present -> label + present).orElse("");
  }
}
