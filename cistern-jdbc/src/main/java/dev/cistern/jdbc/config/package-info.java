/** A data source's settings: their table, checks and loading, and the way to the driver. */
@NullMarked
package dev.cistern.jdbc.config;

import org.jspecify.annotations.NullMarked;
