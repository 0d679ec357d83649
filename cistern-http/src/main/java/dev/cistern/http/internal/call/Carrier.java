package dev.cistern.http.internal.call;

import dev.cistern.http.internal.socket.DeadlineSocket;
import org.jspecify.annotations.Nullable;

/** The pooled resource on which a call exchanges messages. */
public interface Carrier {
  /** Starts work for a call, or with null ends it. */
  void assign(@Nullable CallProgress call);

  /** See {@link DeadlineSocket#limit}. */
  void limit(long expiry, long silence);

  /** Makes it unusable, and frees any thread that waits on it. Never blocks. */
  void abort();
}
