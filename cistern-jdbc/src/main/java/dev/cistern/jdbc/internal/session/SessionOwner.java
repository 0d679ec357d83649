package dev.cistern.jdbc.internal.session;

import dev.cistern.Deadline;
import dev.cistern.internal.access.Deadlines;
import dev.cistern.internal.util.Scheduler;
import dev.cistern.internal.util.Stat;
import dev.cistern.jdbc.internal.catalog.Catalog;
import dev.cistern.jdbc.internal.config.DataSourceConfig;
import java.sql.SQLException;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** What a session needs of the pool that it belongs to. */
public interface SessionOwner {
  DataSourceConfig settings();

  Scheduler scheduler();

  /** Returns a deadline on the pool's clock. */
  default Deadline after(long nanos) {
    return Deadlines.after(nanos, scheduler());
  }

  /** Returns how messages begin, such as {@code Pool "orders"}. */
  default String subject() {
    return "Pool \"" + settings().poolName() + "\"";
  }

  /** A lent connection turned out dead or silent. Null stands for silent. */
  void connectionLost(SessionHealth session, @Nullable SQLException error);

  /** The server refused a write that the borrower had every right to make. */
  void foundReadOnly(SessionHealth session);

  /** A write became durable on this thread, or may have. */
  void committed();

  ResetLog resets();

  /** Returns how long a cancel takes to reach the server, if that is far away. */
  long cancelNanos();

  /** Asks the server who blocks the running calls. May block for seconds. */
  void findBlockers();

  Executor cancels();

  /** Adds one to a total. */
  void count(Stat stat);

  /** Returns whether a session has been opened before. */
  boolean hasOpened();

  Catalog catalog();

  LastResults.Readers resultReaders();
}
