package dev.cistern;

import dev.cistern.monitor.Frames;
import java.util.Optional;

/** Finds the application's own code on the stack, for layers that warn once for each call site. */
public final class CallSites {
  private CallSites() {}

  /**
   * Returns the innermost frame of this thread outside Cistern, the JDK and well-known frameworks.
   * It walks the stack, which takes microseconds.
   */
  public static Optional<StackTraceElement> caller() {
    return StackWalker.getInstance()
        .walk(frames -> frames.filter(f -> Frames.isApplication(f.getClassName())).findFirst())
        .map(StackWalker.StackFrame::toStackTraceElement);
  }
}
