/** What pools do when borrowers, servers and networks misbehave. */
@NullMarked
package dev.cistern.benchmarks.faults;

import org.jspecify.annotations.NullMarked;
