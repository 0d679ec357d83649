/**
 * What cistern-http2 implements. The client keeps dialling, pooling, deadlines, redirects and
 * retries; a provider turns a TLS socket into streams. May use call and socket.
 */
@NullMarked
package dev.cistern.http.internal.spi;

import org.jspecify.annotations.NullMarked;
