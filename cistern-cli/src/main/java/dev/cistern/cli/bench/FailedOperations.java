package dev.cistern.cli.bench;

import java.io.PrintWriter;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/** The failed operations of a whole run. They end it only while none has succeeded. */
final class FailedOperations {
  private final Workload workload;
  private volatile @Nullable Exception latest;
  private final LongAdder count = new LongAdder();
  private boolean works;
  private boolean explained;

  FailedOperations(Workload workload) {
    this.workload = workload;
  }

  /** Any thread may call this; the rest is for the one that runs the steps. */
  void add(Exception thrown) {
    latest = thrown;
    count.increment();
  }

  long count() {
    return count.sum();
  }

  void endRunIfNothingWorks(long successes) {
    works |= successes > 0;
    Exception thrown = latest;
    if (thrown != null && !works) {
      throw workload.explain(thrown);
    }
  }

  void explainOnce(PrintWriter progress) {
    Exception thrown = latest;
    if (thrown != null && !explained) {
      explained = true;
      progress.println("Some operations fail. " + workload.explain(thrown).getMessage());
    }
  }
}
