package dev.cistern.internal.util;

import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps what a task throws, even an {@code Error}, from the code that must go on after it. */
public final class Failures {
  private static final Logger LOG = LoggerFactory.getLogger("dev.cistern.Pool");

  private Failures() {}

  public static void runLogged(Runnable task, String failure) {
    try {
      task.run();
    } catch (Throwable e) {
      log(failure, e);
    }
  }

  /** Logs an error if that is possible, which it may not be while the heap is full. */
  public static void log(String failure, Throwable why) {
    try {
      LOG.error(failure, why);
    } catch (Throwable unloggable) {
      // There is nowhere left to report it.
    }
  }
}
