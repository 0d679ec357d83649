/**
 * Chooses routes, pools connections and connects them. Every socket counts against maxPerHost and
 * maxTotal, and is connected on its first borrower's time. May use http1, call, proxy, tls, socket.
 */
@NullMarked
package dev.cistern.http.internal.connection;

import org.jspecify.annotations.NullMarked;
