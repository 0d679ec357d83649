package dev.cistern.internal.monitor;

import java.util.List;
import java.util.Optional;

/** Finds the application's own code on the stack, for layers that warn once for each call site. */
public final class CallSites {
  private CallSites() {}

  /**
   * Returns the innermost frame of this thread outside Cistern, the JDK and well-known frameworks.
   * It walks the stack, which takes microseconds.
   */
  public static Optional<StackTraceElement> caller() {
    return callerIn(new Throwable());
  }

  /** Like {@link #caller}, for the stack that was captured when this throwable was made. */
  public static Optional<StackTraceElement> callerIn(Throwable capture) {
    return StackFrames.callSite(List.of(capture.getStackTrace()));
  }

  /** Returns whether this thread is running a Flyway or Liquibase migration. */
  public static boolean isMigrating() {
    return StackWalker.getInstance()
        .walk(frames -> frames.anyMatch(f -> StackFrames.isMigrationTool(f.getClassName())));
  }
}
