/** One budget of connections for pools in many processes, kept in PostgreSQL's lock manager. */
@NullMarked
package dev.cistern.jdbc.fleet;

import org.jspecify.annotations.NullMarked;
