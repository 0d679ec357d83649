package dev.cistern.benchmarks.pool;

import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Arrays;

/** Processor time. */
final class Cpu {
  private Cpu() {}

  /** Returns what the whole process has used, the compiler and the collector included. */
  static long nanos() {
    return ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getProcessCpuTime();
  }

  /** Returns what the living Java threads have used, which is counted more finely. */
  static long nanosOfThreads() {
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    return Arrays.stream(threads.getAllThreadIds())
        .map(id -> Math.max(0, threads.getThreadCpuTime(id)))
        .sum();
  }
}
