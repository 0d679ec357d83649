package dev.cistern.cli.plan;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The outcome, as {@code --json} prints it.
 *
 * @param poolSize the size that was given or worked out; zero if none fits
 * @param available the connections that the fleet may hold
 * @param peakConnections the connections that it would hold with every pool full
 * @param fleetBudget the budget to set, if one is recommended
 */
record Plan(
    int poolSize,
    boolean fits,
    String verdict,
    int available,
    int peakInstances,
    long peakConnections,
    int largestPoolSize,
    @Nullable Integer fleetBudget,
    @Nullable Long maxLifetimeMillis,
    List<Step> steps,
    List<String> advice) {

  /** One line of the working. */
  record Step(String subject, String arithmetic) {}
}
