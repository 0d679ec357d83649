/**
 * Deadlines and operations for work outside web requests. A bean that did not ask for a deadline
 * gets a proxy only if it cannot tell. May use {@code WithDeadline}.
 */
@NullMarked
package dev.cistern.spring.internal.work;

import org.jspecify.annotations.NullMarked;
