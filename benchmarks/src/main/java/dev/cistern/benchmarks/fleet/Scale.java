package dev.cistern.benchmarks.fleet;

import java.time.Duration;

/** The size of the scenario. Each steady pool has a JVM of its own; the newcomers share some. */
enum Scale {
  FULL(100, 85, 20, 10, 3, 10, Duration.ofSeconds(6)),

  /** For the tests, which wait longer because they share their machine. */
  SMALL(34, 24, 10, 3, 1, 6, Duration.ofSeconds(20));

  final int maxConnections;
  final int steadyPools;
  final int newcomerJvms;
  final int newcomersPerJvm;

  /** How long a step waits for its goal. */
  final Duration patience;

  private final int budget;
  private final int poolSize;

  Scale(
      int maxConnections,
      int budget,
      int poolSize,
      int steadyPools,
      int newcomerJvms,
      int newcomersPerJvm,
      Duration patience) {
    this.maxConnections = maxConnections;
    this.budget = budget;
    this.poolSize = poolSize;
    this.steadyPools = steadyPools;
    this.newcomerJvms = newcomerJvms;
    this.newcomersPerJvm = newcomersPerJvm;
    this.patience = patience;
  }

  int budget() {
    return budget;
  }

  int poolSize() {
    return poolSize;
  }

  int newcomers() {
    return newcomerJvms * newcomersPerJvm;
  }

  int pools() {
    return steadyPools + newcomers();
  }
}
