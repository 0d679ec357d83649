/**
 * Opens a driver's connections, and reaches their sockets and internals by reflection. Nothing that
 * it throws holds a secret. May use {@code config}.
 */
@NullMarked
package dev.cistern.jdbc.internal.driver;

import org.jspecify.annotations.NullMarked;
