/** What is particular to each database and its driver. */
@NullMarked
package dev.cistern.jdbc.dialect;

import org.jspecify.annotations.NullMarked;
