/**
 * Request deadlines and HTTP clients. A request that may have written is never answered with 503.
 */
@NullMarked
package dev.cistern.spring.internal.web;

import org.jspecify.annotations.NullMarked;
