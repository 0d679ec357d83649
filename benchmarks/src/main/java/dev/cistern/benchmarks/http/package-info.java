/** The HTTP client beside its peers. */
@NullMarked
package dev.cistern.benchmarks.http;

import org.jspecify.annotations.NullMarked;
