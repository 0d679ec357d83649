package dev.cistern.jdbc.pool;

import dev.cistern.Lifecycle;
import dev.cistern.jdbc.session.Session;
import dev.cistern.jdbc.session.SqlCall;
import java.sql.SQLException;

/** Teaches the engine what a session is. Cleaning up is the handle's job, so there is no reset. */
final class Sessions implements Lifecycle<Session> {
  private final SqlCall<Session> opener;
  private final Keeper keeper;

  Sessions(SqlCall<Session> opener, Keeper keeper) {
    this.opener = opener;
    this.keeper = keeper;
  }

  @Override
  public Session create() throws SQLException {
    return opener.call();
  }

  @Override
  public boolean validate(Session session) throws SQLException {
    boolean valid = false;
    try {
      valid = session.validate();
      return valid;
    } finally {
      if (!valid) {
        keeper.spreadSuspicion(session);
      }
    }
  }

  @Override
  public boolean isSuspect(Session session) {
    return session.isSuspect();
  }

  @Override
  public void destroy(Session session) {
    keeper.destroy(session);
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
