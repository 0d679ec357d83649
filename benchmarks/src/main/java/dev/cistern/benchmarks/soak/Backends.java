package dev.cistern.benchmarks.soak;

import dev.cistern.Deadline;
import dev.cistern.Scope;
import dev.cistern.testbed.Database;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Counts a pool's sessions as the server sees them. */
final class Backends {
  private static final long PAUSE_MILLIS = 300;

  private Backends() {}

  /** Beside twice the pool's size there is its look at the server, or a pooler's own sessions. */
  static int bound(Site site) {
    return 2 * Site.CONNECTIONS + (site.kind() == Site.Kind.POOLER ? Site.CONNECTIONS : 1);
  }

  static int count(Site site) {
    return site.database().column(query(site)).size();
  }

  /**
   * Checks the bound for this long. A session counts if two looks in a row see it, which leaves out
   * those that are ending, and the logins that carry MySQL's cancels.
   */
  static void watch(List<Site> sites, Duration length, Findings findings)
      throws SQLException, InterruptedException {
    Deadline end = Deadline.after(length);
    try (Scope scope = new Scope()) {
      Map<Site, Connection> observers = new HashMap<>();
      for (Site site : sites) {
        observers.put(site, scope.own(site.database().connect()));
      }
      Map<Site, List<String>> before = new HashMap<>();
      do {
        for (Map.Entry<Site, Connection> observer : observers.entrySet()) {
          Site site = observer.getKey();
          List<String> now = Database.column(observer.getValue(), query(site));
          Set<String> lasting = new HashSet<>(before.getOrDefault(site, List.of()));
          lasting.retainAll(now);
          before.put(site, now);
          findings.highest("backends of one pool, at most, on " + site, lasting.size());
          if (lasting.size() > bound(site)) {
            findings.breach(Check.BACKENDS, site + " had " + lasting.size() + " backends");
          }
        }
        Thread.sleep(PAUSE_MILLIS);
      } while (!end.isExpired());
    }
  }

  /** Leaves out the session that asks. */
  private static String query(Site site) {
    return site.isMySql()
        ? "select id from information_schema.processlist where id <> connection_id()"
        : "select pid from pg_stat_activity where usename = current_user and pid <> pg_backend_pid()";
  }
}
