/**
 * A data source in JMX. The interfaces are public only because JMX requires it. Uses the API and
 * {@code DataSourceSettings}.
 */
@NullMarked
package dev.cistern.jdbc.internal.jmx;

import org.jspecify.annotations.NullMarked;
