/** Tells from its text what SQL may do to the session, the data and the transaction. */
@NullMarked
package dev.cistern.jdbc.sql;

import org.jspecify.annotations.NullMarked;
