/** What the measurements share: interleaved JMH forks, and their medians. */
@NullMarked
package dev.cistern.benchmarks;

import org.jspecify.annotations.NullMarked;
