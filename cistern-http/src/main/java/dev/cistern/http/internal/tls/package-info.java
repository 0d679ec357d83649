/**
 * Reads certificate files and explains untrusted chains. Changes no verdict. Uses no other package.
 */
@NullMarked
package dev.cistern.http.internal.tls;

import org.jspecify.annotations.NullMarked;
