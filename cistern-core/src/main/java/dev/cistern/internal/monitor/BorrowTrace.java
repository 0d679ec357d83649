package dev.cistern.internal.monitor;

import java.lang.ref.WeakReference;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The stack of one borrow, and whether its lease still exists. The frames are decoded only when
 * someone asks, which costs several times the capture.
 */
public final class BorrowTrace {
  private final Throwable capture = new Throwable();
  private final String threadName = nameOf(Thread.currentThread());
  private final WeakReference<Object> lease;
  private volatile @Nullable Decoded decoded;

  /** Captures the current stack. The argument is the lease, or something only the lease holds. */
  public BorrowTrace(Object lease) {
    this.lease = new WeakReference<>(lease);
  }

  /** Returns a thread's name; virtual threads often have none. */
  public static String nameOf(Thread thread) {
    return thread.getName().isEmpty() ? "#" + thread.getId() : thread.getName();
  }

  public String threadName() {
    return threadName;
  }

  /** Returns whether the lease was garbage collected. */
  public boolean isUnreachable() {
    return lease.refersTo(null);
  }

  /** Returns the frames from the first one outside Cistern. */
  public List<StackTraceElement> frames() {
    return decode().frames;
  }

  /** Returns the application's innermost frame or, if it has none, the first outside Cistern. */
  public Optional<StackTraceElement> callSite() {
    return decode().callSite;
  }

  private Decoded decode() {
    Decoded result = decoded;
    if (result == null) {
      List<StackTraceElement> frames =
          Arrays.stream(capture.getStackTrace())
              .dropWhile(frame -> StackFrames.isCistern(frame.getClassName()))
              .toList();
      Optional<StackTraceElement> site = StackFrames.callSite(frames);
      result = new Decoded(frames, site.or(() -> frames.stream().findFirst()));
      decoded = result;
    }
    return result;
  }

  private record Decoded(List<StackTraceElement> frames, Optional<StackTraceElement> callSite) {}
}
