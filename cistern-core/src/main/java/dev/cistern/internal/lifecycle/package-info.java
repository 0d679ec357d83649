/**
 * Creates, validates and destroys resources on workers, each call within a time limit and the pool
 * within its size. It may use {@code budget}, {@code state}, {@code monitor} and {@code util}.
 */
@NullMarked
package dev.cistern.internal.lifecycle;

import org.jspecify.annotations.NullMarked;
