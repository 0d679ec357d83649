/** {@code cistern doctor}: reads a server's sessions and locks, and reports what is wrong. */
@NullMarked
package dev.cistern.cli.doctor;

import org.jspecify.annotations.NullMarked;
