/** A data source in JMX. The interfaces are public only because JMX requires it. */
@NullMarked
package dev.cistern.jdbc.jmx;

import org.jspecify.annotations.NullMarked;
