/**
 * One call's state: deadline, lease, request, response and errors. A call holds at most one lease,
 * which never outlasts it. May use proxy and socket.
 */
@NullMarked
package dev.cistern.http.internal.call;

import org.jspecify.annotations.NullMarked;
