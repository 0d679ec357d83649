/** Sockets on which every wait has a time limit and closing never blocks. Uses no other package. */
@NullMarked
package dev.cistern.http.internal.socket;

import org.jspecify.annotations.NullMarked;
