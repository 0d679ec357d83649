package dev.cistern.jdbc.internal.session;

import dev.cistern.jdbc.internal.dialect.Backend;
import org.jspecify.annotations.Nullable;

/** A connection, as whoever watches it from the side sees it. Thread-safe. */
public interface Link {
  @Nullable Backend backend();

  /**
   * Returns a number that stays the same while a borrower's call waits in one read or write; 0 if
   * none does.
   */
  long silentIn();

  /** Returns a number that grows whenever the server is heard. */
  long answers();

  /** Takes who blocks the running call. */
  void setBlockedBy(@Nullable String backends);

  /** Closes the connection under a call that will never be answered. */
  void endSilentCall();
}
