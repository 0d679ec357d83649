/** Health and the endpoint, neither of which queues for a connection. May use {@code jdbc}. */
@NullMarked
package dev.cistern.spring.internal.actuator;

import org.jspecify.annotations.NullMarked;
