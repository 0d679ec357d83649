package dev.cistern.benchmarks.soak;

import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.testbed.Database;

/**
 * A database with a user of its own, and the way to it.
 *
 * @param database the direct login, which meets no network fault
 * @param port where the pool connects
 */
record Site(Kind kind, Database database, int port) {
  static final int CONNECTIONS = 4;

  enum Kind {
    POSTGRES("PostgreSQL"),
    EARLY_RELEASE("PostgreSQL with early release"),
    POOLER("PgBouncer"),
    MYSQL("MySQL");

    final String label;

    Kind(String label) {
      this.label = label;
    }
  }

  boolean isMySql() {
    return kind == Kind.MYSQL;
  }

  /** Returns a pool that has not started. It must find a pooler by itself. */
  CisternDataSource newPool() {
    CisternDataSource pool = new CisternDataSource();
    pool.setJdbcUrl(database.at(port).url());
    pool.setUsername(database.user());
    pool.setPassword(database.password());
    pool.setMaximumPoolSize(CONNECTIONS);
    pool.setReclaimAfter(Bank.RECLAIM_AFTER.toMillis());
    pool.setEarlyRelease(kind == Kind.EARLY_RELEASE);
    return pool;
  }

  @Override
  public String toString() {
    return kind.label;
  }
}
