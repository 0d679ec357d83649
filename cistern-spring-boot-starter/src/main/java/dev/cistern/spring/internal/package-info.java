/** The properties, and helpers for the other packages, none of which it uses. */
@NullMarked
package dev.cistern.spring.internal;

import org.jspecify.annotations.NullMarked;
