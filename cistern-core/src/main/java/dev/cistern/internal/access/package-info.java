/**
 * Gives Cistern's other modules the members of API classes that users must not see.
 *
 * <p>It holds no state and no logic. It may use every other package.
 */
@NullMarked
package dev.cistern.internal.access;

import org.jspecify.annotations.NullMarked;
