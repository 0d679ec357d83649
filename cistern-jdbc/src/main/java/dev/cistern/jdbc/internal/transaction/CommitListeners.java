package dev.cistern.jdbc.internal.transaction;

import dev.cistern.Registration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.slf4j.LoggerFactory;

/** The actions given to the data source's {@code onCommit}. */
public final class CommitListeners implements Runnable {
  private final List<Runnable> actions = new CopyOnWriteArrayList<>();

  public Registration add(Runnable action) {
    // An object of its own, so that an action added twice is cancelled once for each.
    @SuppressWarnings("UnnecessaryMethodReference")
    Runnable entry = action::run;
    actions.add(entry);
    return () -> actions.remove(entry);
  }

  @Override
  public void run() {
    for (Runnable action : actions) {
      try {
        action.run();
      } catch (RuntimeException e) {
        // Thrown on, it would pass a committed write off as a failed one.
        LoggerFactory.getLogger(CommitListeners.class).warn("An onCommit action failed", e);
      }
    }
  }
}
