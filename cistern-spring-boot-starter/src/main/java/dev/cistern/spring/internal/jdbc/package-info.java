/** Builds, finds and shuts down data sources. Finding one never starts it. */
@NullMarked
package dev.cistern.spring.internal.jdbc;

import org.jspecify.annotations.NullMarked;
