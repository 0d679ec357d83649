/**
 * Takes a call through redirects, challenges and retries, all under one deadline. May use
 * connection, http1, call and proxy.
 */
@NullMarked
package dev.cistern.http.internal.exec;

import org.jspecify.annotations.NullMarked;
