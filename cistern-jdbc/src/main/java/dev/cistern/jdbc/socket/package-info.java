/** Gets hold of a driver's socket, the one thing that always ends a blocked call. */
@NullMarked
package dev.cistern.jdbc.socket;

import org.jspecify.annotations.NullMarked;
