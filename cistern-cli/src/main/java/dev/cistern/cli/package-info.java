/** The entry point of the command-line tool. No command uses it, or another command. */
@NullMarked
package dev.cistern.cli;

import org.jspecify.annotations.NullMarked;
