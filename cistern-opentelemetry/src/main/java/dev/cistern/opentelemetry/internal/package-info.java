/** The instruments and listeners. They keep no pool alive, and record no message and no SQL. */
@NullMarked
package dev.cistern.opentelemetry.internal;

import org.jspecify.annotations.NullMarked;
