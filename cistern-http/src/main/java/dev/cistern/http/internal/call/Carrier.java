package dev.cistern.http.internal.call;

import dev.cistern.Holder;
import dev.cistern.Lease;
import dev.cistern.http.internal.socket.DeadlineSocket;
import dev.cistern.internal.access.PoolAccess;
import org.jspecify.annotations.Nullable;

/** The pooled resource on which a call exchanges messages. */
public interface Carrier {
  /** Starts work for a call, or with null ends it. */
  void assign(@Nullable CallProgress call);

  /** See {@link DeadlineSocket#limit}. */
  void limit(long expiry, long silence);

  /** Returns who has it under this lease, or null if that has ended. */
  default @Nullable Holder holder(Lease<?> lease) {
    return PoolAccess.holderOf(lease);
  }

  /** Makes it unusable, and frees any thread that waits on it. Never blocks. */
  void abort();
}
