/** A fleet of JVMs that scales out and in against one PostgreSQL server. */
@NullMarked
package dev.cistern.benchmarks.fleet;

import org.jspecify.annotations.NullMarked;
