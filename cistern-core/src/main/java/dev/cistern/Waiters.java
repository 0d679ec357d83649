package dev.cistern;

import dev.cistern.PoolUnavailableException.Reason;
import dev.cistern.internal.util.Scheduler;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The queue of borrowers, first in, first out. Every operation takes constant time, and all but
 * {@link #isAsleep} need the pool's lock.
 *
 * <p>No wake-up is lost because of one rule. A returner makes its slot idle and <i>then</i> reads
 * {@code asleep}; whoever sets {@code asleep} <i>then</i> searches the slots. One of the two must
 * see the other. While the head is awake returners skip the lock, and the head searches for them.
 */
final class Waiters<T> {
  private final PoolLock lock;
  private final Scheduler scheduler;

  /** There is a head, and it has not been woken. */
  private volatile boolean asleep;

  private @Nullable Borrower<T> head;
  private @Nullable Borrower<T> tail;
  private int size;

  Waiters(PoolLock lock, Scheduler scheduler) {
    this.lock = lock;
    this.scheduler = scheduler;
  }

  boolean isAsleep() {
    return asleep;
  }

  @Nullable Borrower<T> head() {
    return head;
  }

  int size() {
    return size;
  }

  /** Joins at the back or, if the borrower has had its turn and was given a dud, at the front. */
  void add(Borrower<T> borrower, boolean atFront) {
    borrower.answered = false;
    Borrower<T> before = atFront ? null : tail;
    Borrower<T> after = atFront ? head : null;
    size++;
    link(borrower, after);
    link(before, borrower);
  }

  void remove(Borrower<T> borrower) {
    size--;
    link(borrower.previous, borrower.next);
    borrower.previous = null;
    borrower.next = null;
  }

  /** Tells the head to come and compete for an idle slot. */
  void wakeHead() {
    if (asleep && head != null) {
      asleep = false;
      unpark(head);
    }
  }

  /** Notes that a borrower is about to search the slots, and to sleep if it finds none. */
  void willSleep(Borrower<T> borrower) {
    if (borrower == head) {
      asleep = true;
    }
  }

  /** Gives a claimed slot to a waiter. */
  void grant(Borrower<T> borrower, Slot<T> slot, long lease, boolean proven) {
    borrower.take(slot, lease);
    borrower.granted = true;
    borrower.proven = proven;
    answer(borrower);
  }

  void refuseAll(Reason reason) {
    while (head != null) {
      head.refusal = reason;
      answer(head);
    }
  }

  Set<Thread> threads() {
    Set<Thread> threads = new HashSet<>();
    for (Borrower<T> borrower = head; borrower != null; borrower = borrower.next) {
      threads.add(borrower.thread);
    }
    return threads;
  }

  private void answer(Borrower<T> borrower) {
    remove(borrower);
    borrower.answered = true;
    unpark(borrower);
  }

  private void unpark(Borrower<T> borrower) {
    Thread thread = borrower.thread;
    if (thread != Thread.currentThread()) {
      lock.afterwards(() -> scheduler.unpark(thread));
    }
  }

  private void link(@Nullable Borrower<T> first, @Nullable Borrower<T> second) {
    if (second == null) {
      tail = first;
    } else {
      second.previous = first;
    }
    if (first == null) {
      head = second;
      asleep = second != null;
    } else {
      first.next = second;
    }
  }
}
