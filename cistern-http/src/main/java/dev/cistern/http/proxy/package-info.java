/** Reads proxy settings and chooses the proxy for a host. */
@NullMarked
package dev.cistern.http.proxy;

import org.jspecify.annotations.NullMarked;
