/** The command-line tool: its entry point, and what its commands share. */
@NullMarked
package dev.cistern.cli;

import org.jspecify.annotations.NullMarked;
