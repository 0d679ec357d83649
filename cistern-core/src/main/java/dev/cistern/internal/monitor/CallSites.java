package dev.cistern.internal.monitor;

import java.util.Arrays;
import java.util.Optional;

/** Finds the application's own code on the stack, for layers that warn once for each call site. */
public final class CallSites {
  private static final StackWalker WALKER =
      StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);
  private static final ClassValue<Boolean> IS_APPLICATION =
      new ClassValue<>() {
        @Override
        protected Boolean computeValue(Class<?> type) {
          return StackFrames.isApplication(type.getName());
        }
      };

  private CallSites() {}

  /**
   * Returns the innermost frame of this thread outside Cistern, the JDK and well-known frameworks.
   * It walks the stack, which takes microseconds.
   */
  public static Optional<StackTraceElement> caller() {
    return WALKER
        .walk(frames -> frames.filter(f -> IS_APPLICATION.get(f.getDeclaringClass())).findFirst())
        .map(StackWalker.StackFrame::toStackTraceElement);
  }

  /** Like {@link #caller}, for the stack that was captured when this throwable was made. */
  public static Optional<StackTraceElement> callerIn(Throwable capture) {
    return Arrays.stream(capture.getStackTrace())
        .filter(f -> StackFrames.isApplication(f.getClassName()))
        .findFirst();
  }

  /** Returns whether this thread is running a Flyway or Liquibase migration. */
  public static boolean isMigrating() {
    return WALKER.walk(
        frames -> frames.anyMatch(f -> StackFrames.isMigrationTool(f.getClassName())));
  }
}
