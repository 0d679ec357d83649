package dev.cistern.internal.monitor;

import dev.cistern.Holder;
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
    boolean isLongHoldExpected)
    implements Holder {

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

  @Override
  public String toString() {
    return "%s held %s by thread \"%s\"%s"
        .formatted(
            siteOf(this),
            Nanos.format(Nanos.of(heldFor)),
            threadName,
            activity.isEmpty() ? "" : ", " + activity);
  }
}
