package dev.cistern.benchmarks.pool;

import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Arrays;
import java.util.Map;
import java.util.stream.Collectors;

/** Processor time. */
final class Cpu {
  private Cpu() {}

  /** Returns what the whole process has used, the compiler and the collector included. */
  static long nanos() {
    return ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getProcessCpuTime();
  }

  /** Returns what each other living Java thread has used, by id, which is counted more finely. */
  static Map<Long, Long> nanosOfOtherThreads() {
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    return Arrays.stream(threads.getAllThreadIds())
        .filter(id -> id != Thread.currentThread().getId())
        .boxed()
        .collect(Collectors.toMap(id -> id, threads::getThreadCpuTime));
  }
}
