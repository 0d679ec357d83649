package dev.cistern.junit;

import dev.cistern.Holder;
import dev.cistern.Monitored;
import dev.cistern.PoolListener;
import dev.cistern.Pools;
import dev.cistern.Registration;
import java.lang.reflect.Method;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor.Invocation;

/**
 * The open loans of one test, or of one class's before-all and after-all methods.
 *
 * <p>A ledger listens to every pool while it is open, and enters a borrow only on evidence that it
 * is its own. A thread that runs test code is claimed by that test. A borrow on any other thread
 * belongs to the one running test if tests run one at a time. If they run in parallel it belongs to
 * the test whose method is on its stack, unless that method is running twice; and otherwise to
 * nobody. An inherited thread-local would be false evidence: a shared executor's threads descend
 * from whichever test used it first.
 */
@SuppressWarnings("deprecation") // Before JUnit 5.13 a store closes only a CloseableResource.
final class Ledger implements AutoCloseable, ExtensionContext.Store.CloseableResource {
  private static final ThreadLocal<@Nullable Ledger> CLAIMANT = new ThreadLocal<>();
  private static final Deque<Ledger> OPEN = new ConcurrentLinkedDeque<>();
  private static final long POLL_NANOS = Duration.ofMillis(5).toNanos();

  private final @Nullable Method test;
  private final boolean parallel;
  private final Duration grace;
  private final Queue<Account> accounts = new ConcurrentLinkedQueue<>();
  private final Queue<Registration> registrations = new ConcurrentLinkedQueue<>();
  private volatile boolean ended;

  private Ledger(@Nullable Method test, boolean parallel, Duration grace) {
    this.test = test;
    this.parallel = parallel;
    this.grace = grace;
  }

  static Ledger open(@Nullable Method test, boolean parallel, Duration grace) {
    Ledger ledger = new Ledger(test, parallel, grace);
    OPEN.add(ledger);
    ledger.registrations.add(Pools.watch(ledger::listenTo));
    return ledger;
  }

  private void listenTo(Monitored pool) {
    Account account = new Account(pool);
    accounts.add(account);
    registrations.add(pool.addListener(account));
  }

  /** Runs test code, and enters what its thread borrows meanwhile. */
  <T extends @Nullable Object> T claim(Invocation<T> invocation) throws Throwable {
    Ledger outer = CLAIMANT.get();
    CLAIMANT.set(this);
    try {
      return invocation.proceed();
    } finally {
      CLAIMANT.set(outer);
    }
  }

  /** Returns the borrow that this thread is making, if it is ours. */
  private @Nullable Loan ourLoan(Monitored pool) {
    Ledger claimant = CLAIMANT.get();
    if (claimant != null || test == null) {
      return claimant == this ? new Loan(pool.name()) : null;
    }
    if (!parallel) {
      return OPEN.peekLast() == this ? new Loan(pool.name()) : null;
    }
    if (OPEN.stream().anyMatch(other -> other != this && test.equals(other.test))) {
      return null;
    }
    Loan loan = new Loan(pool.name());
    return loan.wasMadeIn(test) ? loan : null;
  }

  /** Throws an {@link AssertionError} if a loan is still open after the grace. */
  @Override
  public void close() {
    ended = true;
    long start = System.nanoTime();
    while (accounts.stream().mapToInt(Account::outstanding).sum() > 0
        && System.nanoTime() - start < grace.toNanos()) {
      LockSupport.parkNanos(POLL_NANOS);
    }
    List<Loan> leaks = new ArrayList<>();
    for (Account account : accounts) {
      leaks.addAll(account.loans.values());
      leaks.addAll(account.takenBack);
    }
    registrations.forEach(Registration::cancel);
    OPEN.remove(this);
    if (!leaks.isEmpty()) {
      leaks.sort(Comparator.comparingLong(Loan::number));
      throw Loan.failure(leaks);
    }
  }

  /** The loans from one pool. */
  private final class Account implements PoolListener {
    private final Monitored pool;
    private final Map<Long, Loan> loans = new ConcurrentHashMap<>();
    private final Queue<Loan> takenBack = new ConcurrentLinkedQueue<>();

    Account(Monitored pool) {
      this.pool = pool;
    }

    @Override
    public void onBorrow(Borrowed event) {
      Loan loan = ended ? null : ourLoan(pool);
      if (loan != null) {
        loans.put(event.id(), loan);
      }
    }

    @Override
    public void onReturn(Returned event) {
      Loan loan = loans.get(event.id());
      if (loan != null) {
        // A test that leaks and then closes its pool has leaked all the same.
        if (event.takenFrom().filter(holder -> !holder.isLongHoldExpected()).isPresent()) {
          takenBack.add(loan);
        }
        loans.remove(event.id());
      }
    }

    /** Strikes out long holds, and returns how many loans are left. */
    int outstanding() {
      if (!loans.isEmpty()) {
        pool.holders().stream()
            .filter(Holder::isLongHoldExpected)
            .forEach(holder -> loans.remove(holder.id()));
      }
      return loans.size();
    }
  }
}
