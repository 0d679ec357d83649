/** What pools of every kind share to trace borrows, report leaks and tell listeners. */
@NullMarked
package dev.cistern.monitor;

import org.jspecify.annotations.NullMarked;
