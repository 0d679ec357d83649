package dev.cistern.jdbc.session;

import dev.cistern.jdbc.config.Settings;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** What a session needs of the pool that it belongs to. */
public interface Owner {
  Settings settings();

  /** Returns how messages begin, such as {@code Pool "orders"}. */
  default String subject() {
    return "Pool \"" + settings().poolName() + "\"";
  }

  /** A lent connection turned out dead or silent. Null stands for silent. */
  void connectionLost(Session session, @Nullable SQLException error);

  /** The server refused a write that the borrower had every right to make. */
  void foundReadOnly(Session session);

  /** A write became durable on this thread, or may have. */
  void committed();

  ResetLog resets();
}
