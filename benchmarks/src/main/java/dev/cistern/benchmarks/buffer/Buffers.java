package dev.cistern.benchmarks.buffer;

import static dev.cistern.benchmarks.buffer.BufferCycle.ADAPTIVE;
import static dev.cistern.benchmarks.buffer.BufferCycle.CISTERN;
import static dev.cistern.benchmarks.buffer.BufferCycle.PLAIN;
import static dev.cistern.benchmarks.buffer.BufferCycle.POOLED;
import static dev.cistern.benchmarks.buffer.BufferCycle.UNZEROED;

import dev.cistern.benchmarks.Figure;
import dev.cistern.benchmarks.Race;
import java.util.List;
import org.openjdk.jmh.runner.RunnerException;

/** Prints the table of docs/buffers.md. */
public final class Buffers {
  private static final List<String> PARTS =
      List.of("heap-platform", "heap-virtual", "direct-platform", "direct-virtual");

  private Buffers() {}

  /** The arguments name the parts to run; without any, all run. */
  public static void main(String[] args) throws RunnerException {
    List<String> chosen = args.length == 0 ? PARTS : List.of(args);
    if (!PARTS.containsAll(chosen)) {
      System.err.println("Unknown part in " + chosen + ". Choose among " + PARTS + ".");
      System.exit(2);
    }
    System.out.println(Race.conditions() + " Cycles a microsecond.\n");
    System.out.printf(
        "| Buffer, threads | Size | %s | %s | %s | %s | %s | Cistern to allocation | Not zeroing to the faster Netty |%n%s|%n",
        CISTERN, UNZEROED, PLAIN, POOLED, ADAPTIVE, "|---".repeat(9));
    for (String part : chosen) {
      if (part.endsWith("virtual") && Runtime.version().feature() < 21) {
        System.err.println("Leaving out " + part + ": set JAVA_HOME to JDK 21 or later for it.");
      } else {
        rows(part.substring(0, part.indexOf('-')), part.substring(part.indexOf('-') + 1));
      }
    }
  }

  private static void rows(String memory, String threads) throws RunnerException {
    Race race =
        Race.run(
            Race.of(BufferCycle.class, "sizes")
                .param("memory", memory)
                .param("threads", threads)
                // Netty at its fastest. From JDK 25 it uses Unsafe only when asked to.
                .jvmArgsAppend(
                    "-Dio.netty.leakDetection.level=disabled", "-Dio.netty.noUnsafe=false"),
            List.of(CISTERN, UNZEROED, PLAIN, POOLED, ADAPTIVE));
    for (int size : List.of(64, 256, 1 << 10, 4 << 10, 64 << 10, 1 << 20)) {
      Figure ours = race.figure(CISTERN, "bytes" + size);
      Figure unzeroed = race.figure(UNZEROED, "bytes" + size);
      Figure plain = race.figure(PLAIN, "bytes" + size);
      Figure pooled = race.figure(POOLED, "bytes" + size);
      Figure adaptive = race.figure(ADAPTIVE, "bytes" + size);
      System.out.printf(
          "| %s, %s | %s | %s | %s | %s | %s | %s | %s | %s |%n",
          memory,
          threads,
          size < 1 << 10 ? size + " B" : (size >> 10) + " KiB",
          ours,
          unzeroed,
          plain,
          pooled,
          adaptive,
          ours.ratioTo(plain),
          unzeroed.ratioTo(pooled.median() > adaptive.median() ? pooled : adaptive));
    }
  }
}
