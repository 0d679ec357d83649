package dev.cistern;

import java.lang.ref.Reference;
import org.jspecify.annotations.Nullable;

/** A slot and a lease word. It has no state of its own, so any thread may use it at any time. */
final class SlotLease<T> implements Lease<T> {
  private final Returns<T> returns;
  private final Slot<T> slot;
  private final long lease;
  // A trace watches this instead of the lease, which thus never escapes and can live in registers.
  private final @Nullable Object anchor;

  SlotLease(Returns<T> returns, Slot<T> slot, long lease, @Nullable Object anchor) {
    this.returns = returns;
    this.slot = slot;
    this.lease = lease;
    this.anchor = anchor;
  }

  @Override
  public T get() {
    if (!slot.isLentAs(lease)) {
      throw returns.ended();
    }
    return slot.resource;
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
      returns.discard(slot, lease);
    } finally {
      Reference.reachabilityFence(anchor);
    }
  }

  @Override
  public void close() {
    try {
      returns.release(slot, lease);
    } finally {
      Reference.reachabilityFence(anchor);
    }
  }
}
