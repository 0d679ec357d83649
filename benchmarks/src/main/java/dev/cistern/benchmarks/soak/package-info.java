/** Runs transfers and HTTP calls on real servers under faults, and checks every promise. */
@NullMarked
package dev.cistern.benchmarks.soak;

import org.jspecify.annotations.NullMarked;
