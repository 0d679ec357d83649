package dev.cistern.jdbc.internal.endpoint;

import dev.cistern.Lifecycle;
import dev.cistern.jdbc.internal.session.Session;
import dev.cistern.jdbc.internal.session.SqlCall;
import java.sql.SQLException;

/** The engine's view of a session. Cleaning up is the handle's job, so there is no reset. */
final class SessionLifecycle implements Lifecycle<Session> {
  private final SqlCall<Session> factory;
  private final SessionRegistry registry;

  SessionLifecycle(SqlCall<Session> factory, SessionRegistry registry) {
    this.factory = factory;
    this.registry = registry;
  }

  @Override
  public Session create() throws SQLException {
    return factory.call();
  }

  @Override
  public boolean validate(Session session) throws SQLException {
    boolean valid = false;
    try {
      valid = session.validate();
      return valid;
    } finally {
      if (!valid) {
        registry.spreadSuspicion(session.health);
      }
    }
  }

  @Override
  public boolean isSuspect(Session session) {
    return session.isSuspect();
  }

  @Override
  public void destroy(Session session) {
    registry.destroy(session);
  }

  @Override
  public void abort(Session session) {
    session.revoke();
  }

  @Override
  public String describe(Session session) {
    return session.describe();
  }

  @Override
  public boolean isBusy(Session session) {
    return session.gate.isBusy();
  }

  @Override
  public boolean isReclaimable(Session session) {
    return session.isReclaimable();
  }
}
