package dev.cistern.http;

import java.net.URI;
import java.time.Duration;

/** Hears where the time of each call goes. */
@FunctionalInterface
public interface PhaseListener {
  /**
   * A phase ended, well or not. Runs on whichever thread ended it and must be quick; what it throws
   * is logged and ignored.
   *
   * @param uri the URI that the caller asked for, with any secrets in it
   */
  void onPhase(URI uri, Phase phase, Duration took);
}
