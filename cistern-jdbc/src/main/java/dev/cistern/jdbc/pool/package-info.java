/** The running pool behind a data source. */
@NullMarked
package dev.cistern.jdbc.pool;

import org.jspecify.annotations.NullMarked;
