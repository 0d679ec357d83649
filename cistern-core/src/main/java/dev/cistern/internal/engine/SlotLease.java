package dev.cistern.internal.engine;

import dev.cistern.Holder;
import dev.cistern.Lease;
import dev.cistern.internal.state.Slot;
import java.lang.ref.Reference;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;

/** A slot and a lease word. It has no state of its own, so any thread may use it at any time. */
public final class SlotLease<T> implements Lease<T> {
  private final Releaser<T> releaser;
  private final Slot<T> slot;
  private final long lease;
  // A trace watches this instead of the lease, which thus never escapes and can live in registers.
  private final @Nullable Object anchor;

  SlotLease(Releaser<T> releaser, Slot<T> slot, long lease, @Nullable Object anchor) {
    this.releaser = releaser;
    this.slot = slot;
    this.lease = lease;
    this.anchor = anchor;
  }

  @Override
  public T get() {
    if (!slot.isLentAs(lease)) {
      throw releaser.ended();
    }
    return slot.resource;
  }

  /** See {@code PoolAccess.recycle}. */
  public void recycle(Callable<Boolean> task) {
    try {
      releaser.recycle(slot, lease, task);
    } finally {
      Reference.reachabilityFence(anchor);
    }
  }

  /** Returns who has this lease, or null if it has ended. */
  public @Nullable Holder holder() {
    return releaser.holder(slot, lease);
  }

  @Override
  public void expectLongHold() {
    try {
      slot.changeLease(lease, Slot.LENT, Slot.LONG_HOLD);
    } finally {
      Reference.reachabilityFence(anchor);
    }
  }

  @Override
  public void discard() {
    try {
      releaser.discard(slot, lease);
    } finally {
      Reference.reachabilityFence(anchor);
    }
  }

  @Override
  public void close() {
    try {
      releaser.release(slot, lease);
    } finally {
      Reference.reachabilityFence(anchor);
    }
  }
}
