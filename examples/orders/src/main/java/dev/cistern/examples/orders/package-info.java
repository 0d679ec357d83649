/** A small orders service. No class here refers to Cistern or to HikariCP. */
@NullMarked
package dev.cistern.examples.orders;

import org.jspecify.annotations.NullMarked;
