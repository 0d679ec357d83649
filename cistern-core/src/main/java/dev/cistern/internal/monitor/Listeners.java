package dev.cistern.internal.monitor;

import dev.cistern.DestroyReason;
import dev.cistern.Holder;
import dev.cistern.PoolListener;
import dev.cistern.PoolUnavailableException.Reason;
import dev.cistern.Registration;
import dev.cistern.internal.util.DefaultMethods;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Sends events to listeners, and keeps what they throw from the pool. Times are nanoseconds. */
public final class Listeners {
  private static final Logger LOG = LoggerFactory.getLogger(PoolListener.class);

  private final List<Entry> all = new CopyOnWriteArrayList<>();
  private final List<Entry> ofLeases = new CopyOnWriteArrayList<>();

  public Registration add(PoolListener listener) {
    Entry entry = new Entry(Objects.requireNonNull(listener, "listener"));
    all.add(entry);
    if (DefaultMethods.has(listener, PoolListener.class, "onBorrow", PoolListener.Borrowed.class)
        || DefaultMethods.has(
            listener, PoolListener.class, "onReturn", PoolListener.Returned.class)) {
      ofLeases.add(entry);
    }
    return () -> {
      ofLeases.remove(entry);
      return all.remove(entry);
    };
  }

  /** Returns whether anyone wants to hear of every borrow and return. */
  public boolean watchLeases() {
    return !ofLeases.isEmpty();
  }

  public void borrowed(long id, long waited) {
    for (Entry entry : ofLeases) {
      try {
        entry.listener.onBorrow(new Borrowed(id, Duration.ofNanos(waited)));
      } catch (Throwable e) {
        entry.failed(e);
      }
    }
  }

  public void returned(long id, long held, @Nullable Holder takenFrom) {
    for (Entry entry : ofLeases) {
      try {
        entry.listener.onReturn(
            new Returned(id, Duration.ofNanos(held), Optional.ofNullable(takenFrom)));
      } catch (Throwable e) {
        entry.failed(e);
      }
    }
  }

  public void timedOut(Reason reason, long waited, boolean deadlineExpired, String likelyCause) {
    send(
        PoolListener::onTimeout,
        new TimedOut(reason, Duration.ofNanos(waited), deadlineExpired, likelyCause));
  }

  public void leaked(Holder holder, boolean unreachable) {
    send(PoolListener::onLeak, new Leaked(holder, unreachable));
  }

  public void created(long took) {
    send(PoolListener::onCreate, new Created(Duration.ofNanos(took)));
  }

  public void createFailed(long took, Throwable failure) {
    send(PoolListener::onCreateFailure, new CreateFailed(Duration.ofNanos(took), failure));
  }

  public void destroyed(DestroyReason reason) {
    send(PoolListener::onDestroy, new Destroyed(reason));
  }

  private <E> void send(BiConsumer<PoolListener, E> method, E event) {
    for (Entry entry : all) {
      try {
        method.accept(entry.listener, event);
      } catch (Throwable e) {
        entry.failed(e);
      }
    }
  }

  private static final class Entry {
    final PoolListener listener;
    private volatile boolean warned;

    Entry(PoolListener listener) {
      this.listener = listener;
    }

    void failed(Throwable e) {
      if (!warned) {
        warned = true;
        LOG.warn("Listener {} threw. Later failures are not logged.", listener.getClass(), e);
      }
    }
  }

  private record Borrowed(long id, Duration waited) implements PoolListener.Borrowed {}

  private record Returned(long id, Duration held, Optional<Holder> takenFrom)
      implements PoolListener.Returned {}

  private record TimedOut(
      Reason reason, Duration waited, boolean deadlineExpired, String likelyCause)
      implements PoolListener.TimedOut {}

  private record Leaked(Holder holder, boolean unreachable) implements PoolListener.Leaked {}

  private record Created(Duration took) implements PoolListener.Created {}

  private record CreateFailed(Duration took, Throwable failure)
      implements PoolListener.CreateFailed {}

  private record Destroyed(DestroyReason reason) implements PoolListener.Destroyed {}
}
