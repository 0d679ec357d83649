/**
 * The clock, the threads, back-off and setting checks that all of Cistern's modules share.
 *
 * <p>Time and threads enter only through {@link dev.cistern.internal.util.Scheduler}, so a test can
 * replace both. Times are nanoseconds. It uses no other internal package.
 */
@NullMarked
package dev.cistern.internal.util;

import org.jspecify.annotations.NullMarked;
