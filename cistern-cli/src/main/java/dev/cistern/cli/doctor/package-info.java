/** The database's side of the story. */
@NullMarked
package dev.cistern.cli.doctor;

import org.jspecify.annotations.NullMarked;
