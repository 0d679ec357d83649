/** Reaching a database, and reading its limits. */
@NullMarked
package dev.cistern.cli.database;

import org.jspecify.annotations.NullMarked;
