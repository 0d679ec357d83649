/**
 * One physical connection: its calls, deadlines, transaction and clean-up. It never refers to a
 * handle or lease. May use {@code catalog}, {@code dialect}, {@code config} and {@code sql}.
 */
@NullMarked
package dev.cistern.jdbc.internal.session;

import org.jspecify.annotations.NullMarked;
