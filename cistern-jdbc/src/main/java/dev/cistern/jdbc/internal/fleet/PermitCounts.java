package dev.cistern.jdbc.internal.fleet;

import java.util.List;
import java.util.Set;

/**
 * Who held what at one moment.
 *
 * @param free how many permits of this pool's budget nobody held
 * @param own the server processes of this pool's connections
 * @param others how many connections each other pool held
 */
record PermitCounts(int free, Set<Integer> own, List<Integer> others) {
  int held() {
    return own.size();
  }

  /** Returns what the other pools hold, counting none for more than the share. */
  int othersUpTo(int share) {
    return others.stream().mapToInt(held -> Math.min(held, share)).sum();
  }

  int richest() {
    return others.stream().reduce(0, Math::max);
  }
}
