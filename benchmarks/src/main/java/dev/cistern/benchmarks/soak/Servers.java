package dev.cistern.benchmarks.soak;

import dev.cistern.Scope;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.Postgres;
import dev.cistern.testbed.Relay;
import dev.cistern.testbed.http.Nginx;
import dev.cistern.testbed.http.Tinyproxy;
import java.util.List;

/** Private servers on loopback, each behind a relay through which the network can be broken. */
final class Servers {
  final Postgres postgres;
  final Database database;
  final Nginx nginx;
  final Tinyproxy tinyproxy;
  final Relay toPostgres;
  final Relay toNginx;
  final Relay toNginxTls;
  final Relay toTinyproxy;

  Servers(Scope owner) {
    postgres = owner.own(Postgres.start("autovacuum=on", "deadlock_timeout=100ms"));
    database = postgres.newDatabase();
    nginx = owner.own(Nginx.start());
    tinyproxy = owner.own(Tinyproxy.start());
    toPostgres = owner.own(Relay.to(postgres.port()));
    toNginx = owner.own(Relay.to(nginx.http("/").getPort()));
    toNginxTls = owner.own(Relay.to(nginx.https("/").getPort()));
    toTinyproxy = owner.own(Relay.to(tinyproxy.port()));
  }

  List<Relay> relays() {
    return List.of(toPostgres, toNginx, toNginxTls, toTinyproxy);
  }
}
