package dev.cistern;

/** A way to take back an action or a listener. */
@FunctionalInterface
public interface Registration {
  /**
   * Takes it back.
   *
   * @return whether this call did so: false if the action has started, or on a second call
   */
  boolean cancel();
}
