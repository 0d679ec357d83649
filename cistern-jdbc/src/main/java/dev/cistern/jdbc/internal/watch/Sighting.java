package dev.cistern.jdbc.internal.watch;

import org.jspecify.annotations.Nullable;

/**
 * What the server says of one backend.
 *
 * @param blockedBy the ids of the backends whose locks it waits for; null if none is known
 */
public record Sighting(State state, @Nullable String blockedBy) {
  /** What a backend is doing. */
  public enum State {
    WORKING,
    WAITING_FOR_CLIENT,
    GONE,
    /** Another server has answered, or this user may not see it. */
    UNKNOWN
  }

  static final Sighting GONE = new Sighting(State.GONE, null);
  static final Sighting UNKNOWN = new Sighting(State.UNKNOWN, null);
}
