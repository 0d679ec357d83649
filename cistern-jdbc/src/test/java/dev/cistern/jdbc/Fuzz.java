package dev.cistern.jdbc;

import java.util.Random;

/**
 * Seeded tests run longer with -Dcistern.fuzz.times=100, and on other input with
 * -Dcistern.fuzz.seed=7.
 */
public final class Fuzz {
  private Fuzz() {}

  public static int rounds(int usual) {
    return usual * Integer.getInteger("cistern.fuzz.times", 1);
  }

  public static Random random(long usualSeed) {
    return new Random(Long.getLong("cistern.fuzz.seed", usualSeed));
  }
}
