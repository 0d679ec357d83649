package dev.cistern.jdbc.internal.jmx;

import java.util.List;

/** The members of HikariCP's pool bean, and the holders. */
public interface PoolMXBean {
  int getIdleConnections();

  int getActiveConnections();

  int getTotalConnections();

  int getThreadsAwaitingConnection();

  List<HolderData> getHolders();

  /** Cancels the statement of the holder with that id, and returns whether it was running one. */
  boolean cancelStatement(long holderId);

  void softEvictConnections();

  void suspendPool();

  void resumePool();

  /** Who has a connection. What is not known is empty. */
  interface HolderData {
    long getId();

    String getOperation();

    String getTraceId();

    String getBackendId();

    String getBlockedBy();

    String getSql();

    String getThreadName();

    long getHeldMillis();

    String getActivity();

    String getCallSite();

    List<String> getStack();
  }
}
