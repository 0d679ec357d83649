/**
 * What borrowers hold in place of the driver's objects; the build writes the forwarding. No call
 * reaches the driver after its loan. May use {@code session}, {@code dialect} and {@code sql}.
 */
@NullMarked
package dev.cistern.jdbc.internal.handle;

import org.jspecify.annotations.NullMarked;
