/** {@code cistern probe}: what happens when a JVM fetches a URL. */
@NullMarked
package dev.cistern.cli.probe;

import org.jspecify.annotations.NullMarked;
