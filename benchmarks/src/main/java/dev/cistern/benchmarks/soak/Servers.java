package dev.cistern.benchmarks.soak;

import dev.cistern.Scope;
import dev.cistern.benchmarks.soak.Site.Kind;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.MySql;
import dev.cistern.testbed.PgBouncer;
import dev.cistern.testbed.Postgres;
import dev.cistern.testbed.Relay;
import dev.cistern.testbed.ServerProcess;
import dev.cistern.testbed.http.Nginx;
import dev.cistern.testbed.http.Tinyproxy;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.util.List;

/** Private servers on loopback, each behind a relay through which the network can be broken. */
final class Servers {
  final Postgres postgres;
  final PgBouncer pgBouncer;
  final MySql mySql;
  final Nginx nginx;
  final Tinyproxy tinyproxy;
  final List<Site> sites;
  final Relay toNginx;
  final Relay toNginxTls;
  final Relay toNginxHttp2;
  final Relay toTinyproxy;
  final List<Relay> relays;

  Servers(Scope owner) {
    mySql = owner.own(MySql.start());
    postgres = owner.own(Postgres.start("autovacuum=on", "deadlock_timeout=100ms"));
    postgres.admin().execute("create role guest");
    Database pooled = newPostgresDatabase();
    pgBouncer =
        owner.own(
            PgBouncer.start(
                pooled,
                PgBouncer.Mode.TRANSACTION,
                "default_pool_size=" + Site.CONNECTIONS,
                "server_round_robin=1", // So that a client seldom meets the same session twice.
                "server_login_retry=1",
                "log_connections=0",
                "log_disconnections=0"));
    nginx = owner.own(Nginx.start());
    tinyproxy = owner.own(Tinyproxy.start());

    Relay toPostgres = owner.own(Relay.to(postgres.port()));
    Relay toPgBouncer = owner.own(Relay.to(pgBouncer.database().port()));
    Relay toMySql = owner.own(Relay.to(mySql.port()));
    toNginx = owner.own(Relay.to(nginx.http("/").getPort()));
    toNginxTls = owner.own(Relay.to(nginx.https("/").getPort()));
    toNginxHttp2 = owner.own(Relay.to(nginx.http2("/").getPort()));
    toTinyproxy = owner.own(Relay.to(tinyproxy.port()));
    relays =
        List.of(toPostgres, toPgBouncer, toMySql, toNginx, toNginxTls, toNginxHttp2, toTinyproxy);
    sites =
        List.of(
            new Site(Kind.POSTGRES, newPostgresDatabase(), toPostgres.port()),
            new Site(Kind.EARLY_RELEASE, newPostgresDatabase(), toPostgres.port()),
            new Site(Kind.POOLER, pooled, toPgBouncer.port()),
            new Site(Kind.MYSQL, mySql.newDatabase(), toMySql.port()));
  }

  Database newPostgresDatabase() {
    Database database = postgres.newDatabase();
    postgres.admin().execute("grant guest to " + database.user());
    return database;
  }

  Database administrator(Site site) {
    return site.isMySql() ? mySql.admin(site.database()) : postgres.admin(site.database());
  }

  /** Stands in for a service manager, so that a crash of PgBouncer is not held against a pool. */
  boolean restartPgBouncerIfDead() {
    try {
      new Socket(InetAddress.getAllByName(ServerProcess.HOST)[0], pgBouncer.database().port())
          .close();
      return false;
    } catch (IOException refused) {
      pgBouncer.restart();
      return true;
    }
  }

  void terminateSessions() {
    for (Site site : sites) {
      if (site.isMySql()) {
        mySql.terminateSessions(site.database());
      } else {
        postgres.terminateSessions(site.database());
      }
    }
  }
}
