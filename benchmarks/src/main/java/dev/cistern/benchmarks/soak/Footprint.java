package dev.cistern.benchmarks.soak;

import java.io.File;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;

/** What the JVM holds when the load has stopped and the pools are still open. */
record Footprint(List<String> threads, List<String> descriptors, long heap) {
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
    patience
        .whileAmiss(() -> extra(threads, liveThreads()))
        .ifPresent(it -> findings.breach(Check.THREADS, it));
    patience
        .whileAmiss(() -> extra(descriptors, openDescriptors()))
        .ifPresent(it -> findings.breach(Check.DESCRIPTORS, it));
    if (!patience.until(() -> liveHeap() <= heap + HEAP_TOLERANCE)) {
      findings.breach(Check.HEAP, heap + " bytes became " + liveHeap());
    }
    now().note("end", findings);
  }

  void note(String moment, Findings findings) {
    findings.note("threads at the " + moment, threads.size());
    findings.note("file descriptors at the " + moment, descriptors.size());
    findings.note("KiB of heap at the " + moment, heap >> 10);
  }

  /** Goes by name, or those that have ended since the start would hide others. */
  private static Optional<String> extra(List<String> before, List<String> now) {
    List<String> extra = new ArrayList<>(now);
    before.forEach(extra::remove);
    return extra.isEmpty() ? Optional.empty() : Optional.of("these are new: " + extra);
  }

  private static List<String> liveThreads() {
    return Thread.getAllStackTraces().keySet().stream()
        .map(Thread::getName)
        .filter(JDK_THREADS.asMatchPredicate().negate())
        .map(name -> name.replaceAll("\\d+", "N"))
        .sorted()
        .toList();
  }

  private static List<String> openDescriptors() {
    System.gc(); // What waits only for the collector is no growth.
    List<String> targets = new ArrayList<>();
    for (File link : Objects.requireNonNull(new File("/proc/self/fd").listFiles())) {
      try {
        targets.add(Files.readSymbolicLink(link.toPath()).toString().replaceAll("\\d+", "N"));
      } catch (IOException closed) {
        // Such as the one that listed the others.
      }
    }
    return targets;
  }

  private static long liveHeap() {
    System.gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }
}
