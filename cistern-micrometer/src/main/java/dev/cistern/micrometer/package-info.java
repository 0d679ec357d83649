/** Micrometer meters for any pool. Start at {@link dev.cistern.micrometer.CisternMetrics}. */
@NullMarked
package dev.cistern.micrometer;

import org.jspecify.annotations.NullMarked;
