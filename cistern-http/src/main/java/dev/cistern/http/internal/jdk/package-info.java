/**
 * Implements {@code java.net.http} on the executor. Publishers and subscribers that may block run
 * on worker threads, so the caller keeps its deadline. May use exec, connection and call.
 */
@NullMarked
package dev.cistern.http.internal.jdk;

import org.jspecify.annotations.NullMarked;
