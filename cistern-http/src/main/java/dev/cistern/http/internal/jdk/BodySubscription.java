package dev.cistern.http.internal.jdk;

import dev.cistern.http.internal.call.HttpCall;
import dev.cistern.http.internal.call.ResponseBody;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Flow;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Feeds a response's body to a subscriber, as fast as it asks.
 *
 * <p>The thread that raises {@code wakeUps} from zero starts a drain, and the drain ends only when
 * it has brought the count back to zero, so signals never overlap and none is lost. While there is
 * no demand no thread is held.
 */
final class BodySubscription implements Flow.Subscription {
  private static final int BUFFER = 16 * 1024;

  private final HttpCall call;
  private final ResponseBody body;
  private final Flow.Subscriber<List<ByteBuffer>> subscriber;
  private final AtomicLong demand = new AtomicLong();
  // Starts at one: its creator must run the first drain.
  private final AtomicInteger wakeUps = new AtomicInteger(1);
  private volatile boolean done;
  private volatile @Nullable IllegalArgumentException misuse;
  private byte @Nullable [] spare;

  BodySubscription(HttpCall call, ResponseBody body, Flow.Subscriber<List<ByteBuffer>> subscriber) {
    this.call = call;
    this.body = body;
    this.subscriber = subscriber;
  }

  @Override
  public void request(long count) {
    if (count <= 0) {
      misuse = new IllegalArgumentException("A subscriber asked for " + count + " items");
    } else {
      demand.accumulateAndGet(count, (a, b) -> a + b < 0 ? Long.MAX_VALUE : a + b);
    }
    wake();
  }

  @Override
  public void cancel() {
    done = true;
    body.close();
  }

  /** Without a deadline, only its collection frees a dropped body, so the call must not keep it. */
  void wakeOnAbort() {
    if (call.hasDeadline()) {
      call.onAbort(reason -> wake());
      return;
    }
    WeakReference<BodySubscription> self = new WeakReference<>(this);
    call.onAbort(reason -> Optional.ofNullable(self.get()).ifPresent(BodySubscription::wake));
  }

  private void wake() {
    if (wakeUps.getAndIncrement() == 0) {
      call.scheduler().execute(this::drain);
    }
  }

  void drain() {
    for (int seen = wakeUps.get(); seen != 0; seen = wakeUps.addAndGet(-seen)) {
      try {
        feed();
      } catch (IOException e) {
        fail(call.fail(e));
      } catch (RuntimeException | Error e) {
        call.abort(new IOException(e));
        fail(e);
      }
    }
  }

  private void feed() throws IOException {
    while (!done) {
      IllegalArgumentException misused = misuse;
      if (misused != null) {
        throw misused;
      }
      if (body.isEnded()) {
        // If this throws, the subscriber is told: its reader may be waiting for the end.
        subscriber.onComplete();
        done = true;
      } else if (demand.get() == 0) {
        call.check();
        return;
      } else {
        ByteBuffer buffer = read();
        if (buffer != null) {
          demand.decrementAndGet();
          subscriber.onNext(List.of(buffer.asReadOnlyBuffer()));
        }
      }
    }
  }

  private @Nullable ByteBuffer read() throws IOException {
    long length = body.length();
    byte[] bytes =
        spare != null ? spare : new byte[length < 0 || length > BUFFER ? BUFFER : (int) length];
    int count = body.read(bytes, 0, bytes.length);
    // Subscribers keep buffers, so a mostly empty one would multiply the memory of a dripped body.
    boolean copy = count < bytes.length / 2;
    spare = copy ? bytes : null;
    if (count < 0) {
      return null;
    }
    return copy ? ByteBuffer.wrap(Arrays.copyOf(bytes, count)) : ByteBuffer.wrap(bytes, 0, count);
  }

  private void fail(Throwable failure) {
    if (!done) {
      done = true;
      subscriber.onError(failure);
    }
  }
}
