/**
 * Looks at the server from the side, on one brief extra connection: is a silent call's backend
 * working, who blocks it, and is an abandoned one gone. A refusal is an answer, and proves nothing
 * about an open session. May use {@code session}, and what lies below it.
 */
@NullMarked
package dev.cistern.jdbc.internal.watch;

import org.jspecify.annotations.NullMarked;
