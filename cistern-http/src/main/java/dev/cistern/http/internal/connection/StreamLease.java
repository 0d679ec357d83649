package dev.cistern.http.internal.connection;

import dev.cistern.Holder;
import dev.cistern.Lease;
import dev.cistern.http.internal.call.CallProgress;
import dev.cistern.http.internal.call.HttpCall;
import dev.cistern.http.internal.call.Request;
import dev.cistern.http.internal.call.Response;
import dev.cistern.http.internal.call.Route;
import dev.cistern.http.internal.spi.MultiplexedConnection;
import dev.cistern.http.internal.spi.MultiplexedStream;
import dev.cistern.internal.access.PoolAccess;
import dev.cistern.internal.monitor.HolderSnapshot;
import dev.cistern.internal.util.Scheduler;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One call's place on a {@link SharedConnection}. Its first holder dials the connection, and has it
 * alone if the server chooses HTTP/1.1.
 */
final class StreamLease implements Lease<PooledConnection>, Transport {
  private final StreamSharing sharing;
  private final SharedConnection shared;
  private final boolean dials;
  private final String threadName;
  private final Scheduler clock;
  private final long since;
  private final CompletableFuture<Boolean> usable = new CompletableFuture<>();
  private volatile @Nullable CallProgress progress;
  private volatile @Nullable MultiplexedStream stream;
  private volatile boolean aborted;
  private volatile boolean longHold;

  StreamLease(
      StreamSharing sharing,
      SharedConnection shared,
      boolean dials,
      String threadName,
      Scheduler clock) {
    this.sharing = sharing;
    this.shared = shared;
    this.dials = dials;
    this.threadName = threadName;
    this.clock = clock;
    this.since = clock.nanoTime();
  }

  SharedConnection shared() {
    return shared;
  }

  boolean dials() {
    return dials;
  }

  /**
   * Completes when another call's dialling has ended: with false if the holder must borrow again.
   */
  CompletableFuture<Boolean> usable() {
    return usable;
  }

  @Nullable CallProgress progress() {
    return progress;
  }

  @Override
  public PooledConnection get() {
    return shared.connection();
  }

  @Override
  public PooledConnection connection() {
    return shared.connection();
  }

  @Override
  public boolean isConnected() {
    return connection().isConnected();
  }

  @Override
  public Response exchange(HttpCall call, Request request, Route route) throws IOException {
    if (dials) {
      sharing.dialled(this);
    }
    MultiplexedConnection http2 = connection().http2();
    if (http2 == null) {
      return connection().exchange(call, request, route);
    }
    MultiplexedStream opened = http2.newStream();
    opened.limit(call.expiry(), call.limits().silence());
    stream = opened;
    if (aborted) {
      opened.abort();
    }
    return opened.exchange(call, request, route);
  }

  @Override
  public void assign(@Nullable CallProgress call) {
    progress = call;
    if (ownsSocket()) {
      connection().assign(call);
    }
  }

  @Override
  public void limit(long expiry, long silence) {
    MultiplexedStream current = stream;
    if (current != null) {
      current.limit(expiry, silence);
    } else if (ownsSocket()) {
      connection().limit(expiry, silence);
    }
  }

  @Override
  public void abort() {
    aborted = true;
    MultiplexedStream current = stream;
    if (current != null) {
      current.abort();
    } else if (ownsSocket()) {
      connection().abort();
    }
  }

  @Override
  public @Nullable Holder holder(Lease<?> self) {
    Holder owner = PoolAccess.holderOf(shared.lease());
    CallProgress call = progress;
    if (owner == null || call == null || ownsSocket()) {
      return owner;
    }
    Duration heldFor = Duration.ofNanos(clock.nanoTime() - since);
    return new HolderSnapshot(
        owner.id(), threadName, heldFor, call.caller(), call.activity(), longHold);
  }

  @Override
  public void expectLongHold() {
    longHold = true;
    shared.lease().expectLongHold();
  }

  @Override
  public void discard() {
    close();
  }

  @Override
  public void close() {
    sharing.leave(this);
  }

  private boolean ownsSocket() {
    return dials && connection().http2() == null;
  }
}
