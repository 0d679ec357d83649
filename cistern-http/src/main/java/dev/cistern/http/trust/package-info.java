/** Reads certificate files and explains untrusted chains. */
@NullMarked
package dev.cistern.http.trust;

import org.jspecify.annotations.NullMarked;
