/** Fails the test that leaves a lease open. Start at {@link dev.cistern.junit.FailOnLeak}. */
@NullMarked
package dev.cistern.junit;

import org.jspecify.annotations.NullMarked;
