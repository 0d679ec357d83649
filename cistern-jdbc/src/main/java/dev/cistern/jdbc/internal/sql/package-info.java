/**
 * Tells from its text what SQL may do, in linear time. In doubt it reports a change to the session.
 * Uses no other internal package.
 */
@NullMarked
package dev.cistern.jdbc.internal.sql;

import org.jspecify.annotations.NullMarked;
