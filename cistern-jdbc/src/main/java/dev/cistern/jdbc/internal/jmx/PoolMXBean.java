package dev.cistern.jdbc.internal.jmx;

import java.util.List;

/** The members of HikariCP's pool bean, and the holders. */
public interface PoolMXBean {
  int getIdleConnections();

  int getActiveConnections();

  int getTotalConnections();

  int getThreadsAwaitingConnection();

  List<HolderData> getHolders();

  void softEvictConnections();

  void suspendPool();

  void resumePool();

  /** Who has a connection. The call site and stack are empty if the borrow was not traced. */
  interface HolderData {
    String getThreadName();

    long getHeldMillis();

    String getActivity();

    String getCallSite();

    List<String> getStack();
  }
}
