/**
 * Tells what SQL may do, in linear time: from its text, and from the bodies of the routines that it
 * may run. In doubt it reports a change to the session. Uses no other internal package.
 */
@NullMarked
package dev.cistern.jdbc.internal.sql;

import org.jspecify.annotations.NullMarked;
