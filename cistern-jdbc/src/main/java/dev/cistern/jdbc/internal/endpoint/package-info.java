/**
 * The running pool for one database: it opens sessions and hands them to the engine. May use every
 * internal package but {@code transaction} and {@code jmx}.
 */
@NullMarked
package dev.cistern.jdbc.internal.endpoint;

import org.jspecify.annotations.NullMarked;
