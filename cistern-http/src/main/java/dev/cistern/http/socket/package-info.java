/** Sockets and name lookups that can be waited for with a time limit. */
@NullMarked
package dev.cistern.http.socket;

import org.jspecify.annotations.NullMarked;
