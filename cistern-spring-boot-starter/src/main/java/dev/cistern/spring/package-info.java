/**
 * Auto-configuration for Spring Boot 3.5 and 4. Applications use it through properties and {@link
 * dev.cistern.spring.WithDeadline}.
 */
@NullMarked
package dev.cistern.spring;

import org.jspecify.annotations.NullMarked;
