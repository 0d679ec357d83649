package dev.cistern.http;

import dev.cistern.Holder;
import dev.cistern.PoolListener;
import dev.cistern.Registration;
import java.lang.ref.Cleaner;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reports responses that were still open and unread at their deadline. A pool judges leaks by one
 * age for all, whereas each call has a deadline of its own.
 */
final class Leaks {
  private static final Logger LOG = LoggerFactory.getLogger(CisternHttpClient.class);

  private final String client;
  private final LongAdder count = new LongAdder();
  private final Set<Subscription> subscriptions = ConcurrentHashMap.newKeySet();

  Leaks(String client) {
    this.client = client;
  }

  long count() {
    return count.sum();
  }

  Registration addListener(PoolListener listener) {
    Subscription subscription = new Subscription(listener);
    subscriptions.add(subscription);
    return () -> subscriptions.remove(subscription);
  }

  /** Frees the connection of a call without a deadline if its body is dropped unclosed. */
  void watch(ResponseBody body, Call call) {
    Cleaners.SHARED.register(
        body,
        () -> {
          if (call.held() != null) {
            Workers.SHARED.execute(
                () -> {
                  report(call, /* unreachable= */ true);
                  call.stop("was dropped");
                });
          }
        });
  }

  void report(Call call, boolean unreachable) {
    Call.Held held = call.held();
    if (held == null) {
      return;
    }
    Progress progress = call.progress();
    for (Holder holder : held.pool().holders()) {
      if (progress.wrote(holder.activity())) {
        report(call, new Leak(holder, progress.callSite(), unreachable));
      }
    }
  }

  private void report(Call call, Leak leak) {
    count.increment();
    LOG.warn(
        "HTTP client \"{}\" has a leak: the response to {}, sent by {}, was {},"
            + " so its connection was taken back. Read the body to its end, or close it"
            + " with try-with-resources.",
        client,
        call,
        leak.callSite().map(Object::toString).orElse("thread " + leak.threadName()),
        leak.unreachable ? "dropped without being closed" : "not closed by its deadline");
    for (Subscription subscription : subscriptions) {
      try {
        subscription.listener.onLeak(leak);
      } catch (RuntimeException e) {
        LOG.warn("A listener of HTTP client \"{}\" threw", client, e);
      }
    }
  }

  /** Apart, so that its thread starts only if it is needed. */
  private static final class Cleaners {
    static final Cleaner SHARED = Cleaner.create(Workers.factory("cistern-http-cleaner-"));
  }

  /** Has an identity, so that a listener can be added twice. */
  private static final class Subscription {
    final PoolListener listener;

    Subscription(PoolListener listener) {
      this.listener = listener;
    }
  }

  /**
   * The pool's holder, with the call site that the pool lacks if the borrow was untraced or
   * asynchronous.
   */
  private record Leak(Holder known, @Nullable StackTraceElement site, boolean unreachable)
      implements PoolListener.Leaked, Holder {
    @Override
    public Holder holder() {
      return this;
    }

    @Override
    public long id() {
      return known.id();
    }

    @Override
    public String threadName() {
      return known.threadName();
    }

    @Override
    public Duration heldFor() {
      return known.heldFor();
    }

    @Override
    public List<StackTraceElement> borrowStack() {
      return site == null || known.borrowStack().contains(site)
          ? known.borrowStack()
          : List.of(site);
    }

    @Override
    public Optional<StackTraceElement> callSite() {
      return Optional.ofNullable(site).or(known::callSite);
    }

    @Override
    public String activity() {
      return known.activity();
    }

    @Override
    public boolean isLongHoldExpected() {
      return known.isLongHoldExpected();
    }
  }
}
