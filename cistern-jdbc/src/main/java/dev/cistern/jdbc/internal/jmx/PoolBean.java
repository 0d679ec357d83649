package dev.cistern.jdbc.internal.jmx;

import dev.cistern.Holder;
import dev.cistern.Monitored;
import dev.cistern.Operation;
import dev.cistern.PoolStats;
import java.util.List;

/** Forwards to the running data source. */
record PoolBean(Monitored source, Runnable retireAll, Runnable suspend, Runnable resume)
    implements PoolMXBean {
  @Override
  public int getIdleConnections() {
    return source.stats().idle();
  }

  @Override
  public int getActiveConnections() {
    return source.stats().inUse();
  }

  @Override
  public int getTotalConnections() {
    PoolStats stats = source.stats();
    return stats.idle() + stats.inUse();
  }

  @Override
  public int getThreadsAwaitingConnection() {
    return source.stats().waiting();
  }

  @Override
  public List<HolderData> getHolders() {
    return source.holders().stream().<HolderData>map(HolderBean::new).toList();
  }

  @Override
  public boolean cancelStatement(long holderId) {
    return source.cancel(holderId);
  }

  @Override
  public void softEvictConnections() {
    retireAll.run();
  }

  @Override
  public void suspendPool() {
    suspend.run();
  }

  @Override
  public void resumePool() {
    resume.run();
  }

  private record HolderBean(Holder holder) implements HolderData {
    @Override
    public long getId() {
      return holder.id();
    }

    @Override
    public String getOperation() {
      return holder.operation().map(Operation::name).orElse("");
    }

    @Override
    public String getTraceId() {
      return holder.traceId().orElse("");
    }

    @Override
    public String getBackendId() {
      return holder.backendId().orElse("");
    }

    @Override
    public String getBlockedBy() {
      return holder.blockedBy().orElse("");
    }

    @Override
    public String getSql() {
      return holder.sql().orElse("");
    }

    @Override
    public String getThreadName() {
      return holder.threadName();
    }

    @Override
    public long getHeldMillis() {
      return holder.heldFor().toMillis();
    }

    @Override
    public String getActivity() {
      return holder.activity();
    }

    @Override
    public String getCallSite() {
      return holder.callSite().map(Object::toString).orElse("");
    }

    @Override
    public List<String> getStack() {
      return holder.borrowStack().stream().map(Object::toString).toList();
    }
  }
}
