/** Implements Apache HttpClient's classic API on the executor. May use exec, call and socket. */
@NullMarked
package dev.cistern.http.internal.apache;

import org.jspecify.annotations.NullMarked;
