/**
 * Reads a database's routines, views and triggers, and tells when to read them again. It has no
 * thread or connection of its own. May use {@code sql}.
 */
@NullMarked
package dev.cistern.jdbc.internal.catalog;

import org.jspecify.annotations.NullMarked;
