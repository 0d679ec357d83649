/**
 * What the pool does behind a pooler that shares server sessions, where none may be changed. May
 * use {@code session} and what lies below it.
 */
@NullMarked
package dev.cistern.jdbc.internal.pgbouncer;

import org.jspecify.annotations.NullMarked;
