package dev.cistern.spring.internal;

import java.util.Objects;
import java.util.stream.Stream;

/** Looks through the layers in which frameworks wrap an exception. */
public final class Causes {
  /** Ends a chain that is a loop. */
  private static final int DEEPEST = 32;

  private Causes() {}

  /** Returns the failure and then its causes. */
  public static Stream<Throwable> of(Throwable failure) {
    return Stream.iterate(failure, Objects::nonNull, Throwable::getCause).limit(DEEPEST);
  }
}
