package dev.cistern.http.internal.jdk;

import dev.cistern.http.internal.call.HttpCall;
import dev.cistern.http.internal.call.Request;
import dev.cistern.internal.util.Nanos;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.Flow;
import org.apache.hc.core5.http.io.entity.AbstractHttpEntity;
import org.jspecify.annotations.Nullable;

/**
 * A request body that comes from a publisher, which is subscribed to once for each attempt.
 *
 * <p>A publisher may block in its own code, as one that reads a stream does, so it runs on another
 * thread while the caller waits within its deadline. Those that only hand over memory do not need
 * to.
 */
final class PublisherEntity extends AbstractHttpEntity implements Request.Fixed {
  private static final Set<Class<?>> IN_MEMORY =
      Set.copyOf(
          List.of(
              BodyPublishers.noBody().getClass(),
              BodyPublishers.ofString("").getClass(),
              BodyPublishers.ofByteArray(new byte[0]).getClass()));

  /** The class of {@code ofFile}'s publishers, which cannot be made without a file. */
  private static final String OF_FILE = "jdk.internal.net.http.RequestPublishers$FilePublisher";

  /** How many buffers are asked for at a time, which bounds the memory of an upload. */
  private static final int WINDOW = 16;

  private static final Object END = new Object();

  private final BodyPublisher publisher;
  private final long length;
  private final boolean inMemory;
  private @Nullable HttpCall call;

  PublisherEntity(BodyPublisher publisher) {
    super((String) null, null);
    this.publisher = publisher;
    this.length = publisher.contentLength();
    this.inMemory = IN_MEMORY.contains(publisher.getClass());
  }

  void bindTo(HttpCall owner) {
    call = owner;
  }

  @Override
  public void writeTo(OutputStream out) throws IOException {
    Attempt attempt = new Attempt(out);
    try {
      attempt.run();
    } finally {
      attempt.stop();
    }
  }

  @Override
  public long getContentLength() {
    return length;
  }

  @Override
  public boolean isRepeatable() {
    // Any other may hand out the rest of a stream that it has half read.
    return inMemory || publisher.getClass().getName().equals(OF_FILE);
  }

  @Override
  public boolean isFixed() {
    return inMemory;
  }

  @Override
  public boolean isStreaming() {
    return false;
  }

  @Override
  public InputStream getContent() {
    throw new UnsupportedOperationException("The body can only be written");
  }

  @Override
  public void close() {}

  private final class Attempt implements Flow.Subscriber<ByteBuffer> {
    private final OutputStream out;
    private final Executor executor =
        inMemory ? Runnable::run : Objects.requireNonNull(call).scheduler();
    private final Queue<Object> signals = new ConcurrentLinkedQueue<>();
    private final CompletableFuture<Flow.Subscription> subscription = new CompletableFuture<>();
    private volatile CompletableFuture<Boolean> signalled = new CompletableFuture<>();
    // The last call made on the subscription. Each waits for the one before, as Flow demands.
    private CompletableFuture<Flow.Subscription> lastCall = subscription;
    private boolean ended;

    Attempt(OutputStream out) {
      this.out = out;
    }

    void run() throws IOException {
      executor.execute(() -> guarded(() -> publisher.subscribe(this)));
      for (int owed = 0; ; owed--) {
        if (owed == 0) {
          owed = WINDOW;
          lastCall =
              lastCall.whenCompleteAsync((s, e) -> guarded(() -> s.request(WINDOW)), executor);
        }
        Object signal = take();
        if (signal instanceof ByteBuffer buffer) {
          write(buffer);
          continue;
        }
        ended = true;
        if (signal instanceof Throwable failure) {
          Throwable cause = failure instanceof UncheckedIOException io ? io.getCause() : failure;
          throw new IOException("the request body's publisher failed: " + cause, cause);
        }
        return;
      }
    }

    void stop() {
      if (!ended) {
        // Not after the last call, which may be stuck in the publisher until it is cancelled.
        var unused = subscription.thenAcceptAsync(Flow.Subscription::cancel, executor);
      }
    }

    @Override
    public void onSubscribe(Flow.Subscription given) {
      if (!subscription.complete(given)) {
        given.cancel();
      }
    }

    @Override
    public void onNext(ByteBuffer buffer) {
      signal(buffer);
    }

    @Override
    public void onError(Throwable failure) {
      signal(failure);
    }

    @Override
    public void onComplete() {
      signal(END);
    }

    private void signal(Object signal) {
      signals.add(signal);
      signalled.complete(true);
    }

    private Object take() throws IOException {
      while (true) {
        Object signal = signals.poll();
        if (signal != null) {
          return signal;
        }
        CompletableFuture<Boolean> next = new CompletableFuture<>();
        signalled = next;
        if (signals.isEmpty()) {
          // A slow source should not leave what it has given so far in our buffer.
          out.flush();
          Objects.requireNonNull(call).await(next, Nanos.FOREVER);
        }
      }
    }

    private void write(ByteBuffer buffer) throws IOException {
      if (buffer.hasArray()) {
        out.write(buffer.array(), buffer.arrayOffset() + buffer.position(), buffer.remaining());
        return;
      }
      ByteBuffer rest = buffer.duplicate();
      byte[] copy = new byte[Math.min(rest.remaining(), 16 * 1024)];
      while (rest.hasRemaining()) {
        int count = Math.min(rest.remaining(), copy.length);
        rest.get(copy, 0, count);
        out.write(copy, 0, count);
      }
    }

    private void guarded(Runnable publisherCode) {
      try {
        publisherCode.run();
      } catch (Throwable e) {
        signal(e);
      }
    }
  }
}
