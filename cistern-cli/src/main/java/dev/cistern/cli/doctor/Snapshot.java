package dev.cistern.cli.doctor;

import dev.cistern.cli.database.ServerLimits;
import java.util.List;

/**
 * What a server showed at one moment. It holds no SQL, whose literals may be secret.
 *
 * @param pooler whether a pooler or proxy stands between the tool and the server
 * @param unseen what could not be read, and how to allow it
 */
record Snapshot(
    ServerInspector inspector,
    String product,
    ServerLimits limits,
    List<Session> sessions,
    boolean pooler,
    List<Fleet> fleets,
    List<String> unseen) {

  enum State {
    ACTIVE,
    IDLE,
    IDLE_IN_TRANSACTION,
    HIDDEN
  }

  /**
   * One client connection.
   *
   * @param stateMillis how long it has been in its state
   * @param blocks the sessions that wait for one of its locks
   */
  record Session(
      long id,
      String application,
      String user,
      String host,
      State state,
      long stateMillis,
      long transactionMillis,
      List<Long> blocks) {

    String origin() {
      return (application.isEmpty() ? "" : application + ", ")
          + user
          + (host.isEmpty() ? "" : " from " + host);
    }
  }

  /** The pools that share a budget. They may disagree on its size. */
  record Fleet(String name, String database, List<Integer> budgets, int held, List<Member> pools) {}

  /** One pool of a fleet. */
  record Member(String id, String origin, int budget, int held) {}
}
