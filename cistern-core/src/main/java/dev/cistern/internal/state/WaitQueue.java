package dev.cistern.internal.state;

import dev.cistern.PoolUnavailableException.Reason;
import dev.cistern.internal.util.Scheduler;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The queue of borrowers, first in, first out. Every operation takes constant time, and all but
 * {@link #isHeadParked} need the pool's lock.
 *
 * <p>No wake-up is lost because of one rule. A returner makes its slot idle and <i>then</i> reads
 * {@code headParked}; whoever sets {@code headParked} <i>then</i> searches the slots. One of the
 * two must see the other. While the head is awake returners skip the lock, and the head searches.
 */
public final class WaitQueue<T> {
  /** A waiter's links. */
  abstract static class Node<T> {
    private @Nullable Waiter<T> previous;
    private @Nullable Waiter<T> next;
  }

  private final PoolLock lock;
  private final Scheduler scheduler;
  private volatile boolean headParked;
  private @Nullable Waiter<T> head;
  private @Nullable Waiter<T> tail;
  private int size;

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

  public int size() {
    return size;
  }

  /** Joins at the back or, if the waiter was granted a resource that proved bad, at the front. */
  public void add(Waiter<T> waiter, boolean atFront) {
    Waiter<T> before = atFront ? null : tail;
    size++;
    link(waiter, atFront ? head : null);
    link(before, waiter);
  }

  public void remove(Node<T> waiter) {
    size--;
    link(waiter.previous, waiter.next);
    waiter.previous = null;
    waiter.next = null;
  }

  /** Tells the head to come and compete for an idle slot. */
  public void wakeHead() {
    if (headParked && head != null) {
      headParked = false;
      unpark(head);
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
      waiter.take(slot, lease, source);
      answer(waiter, null);
    }
    return lease != Slot.NONE;
  }

  public void refuseAll(Reason reason) {
    while (head != null) {
      answer(head, reason);
    }
  }

  public Set<Thread> threads() {
    Set<Thread> threads = new HashSet<>();
    for (Waiter<T> waiter = head; waiter != null; waiter = node(waiter).next) {
      threads.add(waiter.thread());
    }
    return threads;
  }

  private void answer(Waiter<T> waiter, @Nullable Reason refusal) {
    remove(waiter);
    waiter.answer(refusal);
    unpark(waiter);
  }

  private void unpark(Waiter<T> waiter) {
    Thread thread = waiter.thread();
    if (thread != Thread.currentThread()) {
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
