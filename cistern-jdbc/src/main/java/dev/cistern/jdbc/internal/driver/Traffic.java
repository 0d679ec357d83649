package dev.cistern.jdbc.internal.driver;

import dev.cistern.Registration;
import org.jspecify.annotations.Nullable;

/** Is told of each read and write on a connection's socket, on the thread that makes it. */
public interface Traffic {
  /** Returns what to cancel when the read or write has ended, if anything. */
  @Nullable Registration before(boolean write);
}
