package dev.cistern.benchmarks.soak;

import com.sun.management.UnixOperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** What the JVM holds when the load has stopped and the pools are still open. */
record Footprint(List<String> threads, long descriptors, long heap) {
  private static final long HEAP_TOLERANCE = 4 << 20;

  /** The JDK starts these on demand, and keeps them for up to a minute. */
  private static final Pattern JDK_THREADS =
      Pattern.compile("(ForkJoinPool|process reaper|VirtualThread-|Attach Listener).*");

  static Footprint now() {
    return new Footprint(liveThreads(), openDescriptors(), liveHeap());
  }

  /** Returns whether Cistern's threads for background work have all ended. */
  static boolean isAtRest() {
    return liveThreads().stream().noneMatch(name -> name.startsWith("cistern-worker"));
  }

  /** Waits for the JVM to shrink to this footprint, and reports what does not. */
  void expectAgain(Patience patience, Findings findings) {
    patience.whileAmiss(this::extraThreads).ifPresent(it -> findings.breach(Check.THREADS, it));
    if (!patience.until(() -> openDescriptors() <= descriptors)) {
      findings.breach(Check.DESCRIPTORS, descriptors + " became " + openDescriptors());
    }
    if (!patience.until(() -> liveHeap() <= heap + HEAP_TOLERANCE)) {
      findings.breach(Check.HEAP, heap + " bytes became " + liveHeap());
    }
    now().note("end", findings);
  }

  void note(String moment, Findings findings) {
    findings.note("threads at the " + moment, threads.size());
    findings.note("file descriptors at the " + moment, descriptors);
    findings.note("KiB of heap at the " + moment, heap >> 10);
  }

  private Optional<String> extraThreads() {
    // By name, or threads that have ended since the start would hide others.
    List<String> extra = new ArrayList<>(liveThreads());
    threads.forEach(extra::remove);
    return extra.isEmpty() ? Optional.empty() : Optional.of("new threads: " + extra);
  }

  private static List<String> liveThreads() {
    return Thread.getAllStackTraces().keySet().stream()
        .map(Thread::getName)
        .filter(JDK_THREADS.asMatchPredicate().negate())
        .map(name -> name.replaceAll("\\d+", "N"))
        .sorted()
        .toList();
  }

  private static long openDescriptors() {
    return ((UnixOperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean())
        .getOpenFileDescriptorCount();
  }

  private static long liveHeap() {
    System.gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }
}
