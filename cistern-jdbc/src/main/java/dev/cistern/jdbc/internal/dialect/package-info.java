/**
 * What is particular to each database and driver. The generic dialect assumes the worst. May use
 * {@code driver} and {@code sql}.
 */
@NullMarked
package dev.cistern.jdbc.internal.dialect;

import org.jspecify.annotations.NullMarked;
