/**
 * One budget of connections for pools in many processes, in PostgreSQL's advisory locks. Every
 * connection holds a permit. May use {@code pgbouncer}, {@code session} and what lies below them.
 */
@NullMarked
package dev.cistern.jdbc.internal.fleet;

import org.jspecify.annotations.NullMarked;
