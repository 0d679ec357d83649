package dev.cistern.jdbc.session;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.cistern.Action;
import dev.cistern.Deadline;
import dev.cistern.Registration;
import java.sql.SQLException;
import java.time.Duration;
import org.slf4j.LoggerFactory;

/** Runs what may block on the threads that all pools share. */
public final class Background {
  private Background() {}

  public static void run(Runnable task) {
    after(Duration.ZERO, task);
  }

  @CanIgnoreReturnValue
  public static Registration after(Duration delay, Runnable task) {
    return Deadline.after(delay).onExpiry(task);
  }

  /** Runs a call whose failure changes nothing, and returns whether it worked. */
  @CanIgnoreReturnValue
  public static boolean attempt(String what, Action<SQLException> call) {
    try {
      call.run();
      return true;
    } catch (SQLException | RuntimeException | AbstractMethodError e) {
      // Only the kind: a driver's message can quote SQL.
      LoggerFactory.getLogger(Session.class).debug("Could not {}: {}", what, Errors.kindOf(e));
      return false;
    }
  }
}
