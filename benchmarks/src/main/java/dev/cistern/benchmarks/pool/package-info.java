/** The engine and the JDBC pool beside their peers. */
@NullMarked
package dev.cistern.benchmarks.pool;

import org.jspecify.annotations.NullMarked;
