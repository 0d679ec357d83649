/** Throwaway real servers on loopback, and a relay that injects network faults. */
@NullMarked
package dev.cistern.testbed;

import org.jspecify.annotations.NullMarked;
