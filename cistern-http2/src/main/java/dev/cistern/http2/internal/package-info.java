/**
 * HTTP/2 on a socket that the client has dialled, with Apache HttpComponents' framing and HPACK.
 * One lock guards a connection and its streams, and is never held across I/O. Each caller waits for
 * its own stream within its own limits, so no stream can hold up another. May use cistern-http's
 * spi, call and socket.
 */
@NullMarked
package dev.cistern.http2.internal;

import org.jspecify.annotations.NullMarked;
