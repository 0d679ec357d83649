/**
 * Reads proxy settings and chooses a proxy. Never resolves a name or shows a login. May use socket.
 */
@NullMarked
package dev.cistern.http.internal.proxy;

import org.jspecify.annotations.NullMarked;
