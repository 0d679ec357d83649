/** Output, errors and option values, for all commands. It uses no other package of the tool. */
@NullMarked
package dev.cistern.cli.common;

import org.jspecify.annotations.NullMarked;
