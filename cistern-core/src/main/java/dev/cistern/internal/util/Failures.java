package dev.cistern.internal.util;

import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps what a task throws, even an {@code Error}, from the code that must go on after it. Keep one
 * in a static field: with the heap full, even the first use of a string literal can fail.
 */
public record Failures(String message) {
  private static final Logger LOG = LoggerFactory.getLogger("dev.cistern.Pool");

  public void run(Runnable task) {
    try {
      task.run();
    } catch (Throwable e) {
      log(e);
    }
  }

  /** Logs an error if that is possible. */
  public void log(Throwable why) {
    try {
      LOG.error(message, why);
    } catch (Throwable unloggable) {
      // There is nowhere left to report it.
    }
  }
}
