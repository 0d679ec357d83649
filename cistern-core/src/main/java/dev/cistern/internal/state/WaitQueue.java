package dev.cistern.internal.state;

import dev.cistern.PoolUnavailableException.Reason;
import dev.cistern.internal.util.Scheduler;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The queue of borrowers, first in, first out unless {@link FairShares} orders it. All operations
 * but {@link #isHeadParked} need the pool's lock.
 *
 * <p>No wake-up is lost because of one rule. A returner makes its slot idle and <i>then</i> reads
 * {@code headParked}; whoever sets {@code headParked} <i>then</i> searches the slots. One of the
 * two must see the other. While the head is awake returners skip the lock, and the head searches.
 * An asynchronous head is never awake, nor is any under fair shares: they are granted slots
 * directly.
 */
public final class WaitQueue<T> {
  /** A waiter's links. */
  public abstract static class Node<T> {
    private @Nullable Waiter<T> previous;
    private @Nullable Waiter<T> next;
    // Cleared last, by whoever answers. That publishes the answer to the waiter's thread.
    private volatile boolean queued;

    public final boolean isQueued() {
      return queued;
    }
  }

  private final PoolLock lock;
  private final Scheduler scheduler;
  private volatile boolean headParked;
  private @Nullable Waiter<T> head;
  private @Nullable Waiter<T> tail;
  private int size;
  private long tickets;
  private @Nullable FairShares<T> shares;

  WaitQueue(PoolLock lock, Scheduler scheduler) {
    this.lock = lock;
    this.scheduler = scheduler;
  }

  /** Returns whether there is a head, and it has not been woken. */
  public boolean isHeadParked() {
    return headParked;
  }

  public @Nullable Waiter<T> head() {
    return head;
  }

  /** Without the lock, the answer may be out of date. */
  public int size() {
    return size;
  }

  @Nullable FairShares<T> shares() {
    return shares;
  }

  void setFairShares(boolean on) {
    FairShares<T> ordered = on ? new FairShares<>() : null;
    for (Waiter<T> waiter = head; waiter != null && ordered != null; waiter = node(waiter).next) {
      ordered.add(waiter);
    }
    shares = ordered;
  }

  /** Joins at the back or, if the waiter was granted a resource that proved bad, at the front. */
  public void add(Waiter<T> waiter, boolean atFront) {
    if (waiter.ticket() == 0) {
      waiter.setTicket(++tickets);
    }
    if (shares != null) {
      shares.add(waiter);
    }
    Waiter<T> before = atFront ? null : tail;
    size++;
    node(waiter).queued = true;
    link(waiter, atFront ? head : null);
    link(before, waiter);
  }

  /** Ends a wait: with a slot, with a refusal, or with neither for one that gives up. */
  public void answer(Waiter<T> waiter, @Nullable Reason refusal) {
    wake(waiter); // It is put off, so it can come first. Nothing after it can fail.
    waiter.setRefusal(refusal);
    Node<T> node = waiter;
    if (node.queued) {
      if (shares != null) {
        shares.remove(waiter);
      }
      size--;
      link(node.previous, node.next);
      node.previous = null;
      node.next = null;
      node.queued = false;
    }
  }

  /** Tells the head to come and compete for an idle slot. */
  public void wakeHead() {
    if (headParked && head != null) {
      wake(head);
      headParked = false;
    }
  }

  /** Notes that a waiter is about to search the slots, and to park if it finds none. */
  public void willPark(Waiter<T> waiter) {
    if (waiter == head) {
      headParked = true;
    }
  }

  /** Gives a slot to a waiter if it still has this word and can be lent. */
  public boolean grant(Waiter<T> waiter, Slot<T> slot, long word, Waiter.Source source) {
    long lease = slot.claim(word);
    if (lease != Slot.NONE) {
      slot.setOperation(waiter.operation());
      waiter.take(slot, lease, source);
      try {
        answer(waiter, null);
      } catch (Error e) {
        waiter.giveBack();
        throw e;
      }
    }
    return lease != Slot.NONE;
  }

  public void refuseAll(Reason reason) {
    while (head != null) {
      answer(head, reason);
    }
  }

  /** Returns the threads that are blocked here. */
  public Set<Thread> threads() {
    Set<Thread> threads = new HashSet<>();
    for (Waiter<T> waiter = head; waiter != null; waiter = node(waiter).next) {
      if (!waiter.isAsync()) {
        threads.add(waiter.thread());
      }
    }
    return threads;
  }

  private void wake(Waiter<T> waiter) {
    Thread thread = waiter.thread();
    Runnable callback = waiter.callback();
    if (callback != null) {
      lock.afterwards(callback);
    } else if (thread != Thread.currentThread()) {
      lock.afterwards(() -> scheduler.unpark(thread));
    }
  }

  private void link(@Nullable Waiter<T> first, @Nullable Waiter<T> second) {
    if (second == null) {
      tail = first;
    } else {
      node(second).previous = first;
    }
    if (first == null) {
      head = second;
      headParked = second != null;
    } else {
      node(first).next = second;
    }
  }

  private Node<T> node(Waiter<T> waiter) {
    return waiter;
  }
}
