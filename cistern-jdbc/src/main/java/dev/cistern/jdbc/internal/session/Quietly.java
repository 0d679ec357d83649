package dev.cistern.jdbc.internal.session;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.cistern.Action;
import java.sql.SQLException;
import org.slf4j.LoggerFactory;

/** Runs driver calls whose failure is only worth a debug line. */
public final class Quietly {
  private Quietly() {}

  /** Returns whether the call worked. */
  @CanIgnoreReturnValue
  public static boolean attempt(String what, Action<SQLException> call) {
    try {
      call.run();
      return true;
    } catch (SQLException | RuntimeException | AbstractMethodError e) {
      // Only the kind: a driver's message can quote SQL.
      LoggerFactory.getLogger(Quietly.class).debug("Could not {}: {}", what, SqlErrors.kindOf(e));
      return false;
    }
  }
}
