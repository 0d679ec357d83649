/**
 * A data source in JMX. The interfaces are public only because JMX requires it. Uses the API alone.
 */
@NullMarked
package dev.cistern.jdbc.internal.jmx;

import org.jspecify.annotations.NullMarked;
