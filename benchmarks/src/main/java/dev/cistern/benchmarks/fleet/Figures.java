package dev.cistern.benchmarks.fleet;

import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** What one contender did. A time is empty if the step did not reach its goal. */
record Figures(
    Optional<Duration> loneReachesSize,
    long loneQueriesPerSecond,
    Optional<Duration> steadyShare,
    Optional<Duration> newcomersServed,
    long newcomersServedCount,
    long crowdQueriesPerSecond,
    long evenQueriesPerSecond,
    Optional<Duration> shareAfterScaleIn,
    Optional<Duration> killedShareReused,
    int peakConnections,
    Instance.Tally callers,
    int operatorLogins,
    int operatorRefusals) {

  /** Returns the table's column, by the title of each row. */
  Map<String, String> column(Scale scale) {
    Map<String, String> rows = new LinkedHashMap<>();
    rows.put("One busy pool reaches " + scale.poolSize(), time(loneReachesSize));
    rows.put("Its queries a second", "" + loneQueriesPerSecond);
    rows.put(scale.steadyPools + " busy pools each have half an equal share", time(steadyShare));
    rows.put(
        "All " + scale.newcomers() + " newcomers are served",
        newcomersServed.isPresent() ? time(newcomersServed) : "only " + newcomersServedCount);
    rows.put("Queries a second with " + scale.pools() + " pools", "" + crowdQueriesPerSecond);
    rows.put("The same, 3 s later", "" + evenQueriesPerSecond);
    rows.put("Back at " + scale.steadyPools + " pools, half a share", time(shareAfterScaleIn));
    rows.put("A killed pool's share is in use", time(killedShareReused));
    rows.put("Peak connections", "" + peakConnections);
    rows.put("Failed borrows", "" + callers.failures());
    rows.put("Of those, \"too many connections\"", "" + callers.tooMany());
    rows.put("Operator refused", operatorRefusals + " of " + operatorLogins);
    return rows;
  }

  private static String time(Optional<Duration> time) {
    return time.map(t -> String.format(Locale.ROOT, "%.1f s", t.toMillis() / 1000.0)).orElse("no");
  }
}
