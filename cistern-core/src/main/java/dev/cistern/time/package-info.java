/** The clock and the threads that all pools share. */
@NullMarked
package dev.cistern.time;

import org.jspecify.annotations.NullMarked;
