/** Finds a pool's size by measuring. */
@NullMarked
package dev.cistern.cli.bench;

import org.jspecify.annotations.NullMarked;
