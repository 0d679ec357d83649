package dev.cistern.benchmarks.soak;

import dev.cistern.benchmarks.soak.Site.Kind;
import dev.cistern.testbed.Database;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Random;

/**
 * Rows that only their tenant may read. The tenant is session state that routines and triggers set,
 * so that no SQL of a borrower shows the change. MySQL has no row-level security: a view stands in.
 */
final class Tenants {
  private static final int TENANTS = 5;
  private static final String ROWS = "select tenant from note";
  private static final List<String> WAYS_IN =
      List.of("select enter(?)", "call sign_in(?)", "update door set tenant = ? where id = ?");
  private static final int DOORS = 50;

  private static final String[] ON_POSTGRES = {
    "create table note as select generate_series(1, %d) as tenant".formatted(TENANTS),
    "alter table note enable row level security, force row level security",
    "create policy own on note using (tenant::text = current_setting('soak.tenant', true))",
    "create function remember(t int) returns text language sql"
        + " as $$ select set_config('soak.tenant', t::text, false) $$",
    "create function enter(t int) returns text language plpgsql as 'begin return remember(t); end'",
    "create procedure sign_in(t int) language plpgsql as 'begin perform enter(t); end'",
    "create function admit() returns trigger language plpgsql"
        + " as 'begin perform enter(new.tenant); return null; end'",
    "create trigger admit after update on door for each row execute function admit()"
  };

  private static final String[] ON_MYSQL = {
    "create table all_notes as select id as tenant from door where id between 1 and " + TENANTS,
    "create function current_tenant() returns int return @tenant",
    "create view note as select tenant from all_notes where tenant = current_tenant()",
    "create procedure remember(t int) set @tenant = t",
    "create function enter(t int) returns int begin call remember(t); return t; end",
    "create procedure sign_in(t int) call remember(t)",
    "create trigger admit after update on door for each row call sign_in(new.tenant)"
  };

  private final Site site;
  private final Findings findings;

  /** The ledger's tables must exist. */
  static void create(Site site) {
    site.database()
        .execute(
            "create table door (id int primary key, tenant int)",
            "insert into door select id, 0 from account where id < " + DOORS);
    site.database().execute(site.isMySql() ? ON_MYSQL : ON_POSTGRES);
  }

  Tenants(Site site, Findings findings) {
    this.site = site;
    this.findings = findings;
  }

  /** Reads as nobody, becomes a tenant in or outside a transaction, and reads again. */
  void visit(Connection connection, Random random) throws SQLException {
    expect(connection, "nobody", List.of());
    Bank.think(random);
    boolean inTransaction = random.nextBoolean();
    connection.setAutoCommit(!inTransaction);
    int tenant = random.nextInt(1, TENANTS + 1);
    String way = WAYS_IN.get(random.nextInt(WAYS_IN.size()));
    if (way.startsWith("update")) {
      Sql.execute(connection, way, tenant, random.nextInt(DOORS));
    } else {
      Sql.execute(connection, way, tenant);
    }
    Bank.think(random);

    // Behind the pooler, the change ends with its transaction.
    boolean lasts = site.kind() != Kind.POOLER;
    String who = "tenant " + tenant + " after \"" + way + "\"";
    List<String> own = List.of(Integer.toString(tenant));
    expect(connection, who, inTransaction || lasts ? own : List.of());
    if (inTransaction && random.nextInt(4) > 0) {
      connection.commit();
      Bank.think(random);
      expect(connection, who + " and a commit", lasts ? own : List.of());
    }
    findings.count("visits by tenants");
  }

  private void expect(Connection connection, String who, List<String> own) throws SQLException {
    List<String> seen = Database.column(connection, ROWS);
    if (!seen.equals(own)) {
      findings.breach(
          Check.OWN_ROWS, "on %s, %s read the rows %s, not %s".formatted(site, who, seen, own));
    }
  }
}
