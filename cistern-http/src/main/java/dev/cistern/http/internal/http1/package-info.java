/**
 * HTTP/1.1 messages. A connection is reused only after a whole request and a whole response, and a
 * partial message is never passed on as complete. May use call and socket.
 */
@NullMarked
package dev.cistern.http.internal.http1;

import org.jspecify.annotations.NullMarked;
