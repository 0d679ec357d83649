/** OpenTelemetry for every pool. Start at {@link dev.cistern.opentelemetry.CisternTelemetry}. */
@NullMarked
package dev.cistern.opentelemetry;

import org.jspecify.annotations.NullMarked;
