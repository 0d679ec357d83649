/** The meters. They refer to a pool weakly and never start it. May use core's API only. */
@NullMarked
package dev.cistern.micrometer.internal;

import org.jspecify.annotations.NullMarked;
