/** One physical connection: its calls, deadlines and transaction, and the clean-up on return. */
@NullMarked
package dev.cistern.jdbc.session;

import org.jspecify.annotations.NullMarked;
