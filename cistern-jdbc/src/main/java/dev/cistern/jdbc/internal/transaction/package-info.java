/**
 * Runs {@code inTransaction} and the commit listeners. Work that failed in part is never committed.
 * May use {@code handle} and {@code session}.
 */
@NullMarked
package dev.cistern.jdbc.internal.transaction;

import org.jspecify.annotations.NullMarked;
