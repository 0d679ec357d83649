package dev.cistern.examples.frameworks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.jooq.impl.DSL.field;
import static org.jooq.impl.DSL.table;

import java.util.List;
import org.apache.ibatis.annotations.Insert;
import org.apache.ibatis.annotations.Select;
import org.apache.ibatis.mapping.Environment;
import org.apache.ibatis.session.Configuration;
import org.apache.ibatis.session.ExecutorType;
import org.apache.ibatis.session.SqlSession;
import org.apache.ibatis.session.SqlSessionFactory;
import org.apache.ibatis.session.SqlSessionFactoryBuilder;
import org.apache.ibatis.transaction.jdbc.JdbcTransactionFactory;
import org.jdbi.v3.core.Jdbi;
import org.jdbi.v3.core.statement.UnableToExecuteStatementException;
import org.jdbi.v3.core.transaction.TransactionIsolationLevel;
import org.jdbi.v3.postgres.PostgresPlugin;
import org.jooq.DSLContext;
import org.jooq.Field;
import org.jooq.Query;
import org.jooq.SQLDialect;
import org.jooq.Table;
import org.jooq.exception.IntegrityConstraintViolationException;
import org.jooq.impl.DSL;
import org.junit.jupiter.api.Test;

class SqlLibrariesTest extends OnPostgres {
  private static final Table<?> ITEM = table("item");
  private static final Field<String> NAME = field("name", String.class);

  @Test
  void jooqUpsertsBatchesNestsAndFetchesLazily() {
    DSLContext sql = DSL.using(pool, SQLDialect.POSTGRES);

    sql.batch(insert(sql, "a"), insert(sql, "b")).execute();
    assertThat(sql.insertInto(ITEM).set(NAME, "a").onConflictDoNothing().execute()).isZero();
    sql.transaction(
        outer -> {
          insert(outer.dsl(), "c").execute();
          assertThatThrownBy(
                  () -> outer.dsl().transaction(inner -> insert(inner.dsl(), "a").execute()))
              .isInstanceOf(IntegrityConstraintViolationException.class);
        });

    try (var cursor = sql.select(NAME).from(ITEM).orderBy(NAME).fetchLazy()) {
      assertThat(cursor.fetchNext().value1()).isEqualTo("a");
    }
    assertEverydayWorkLeft("a", "b", "c");
  }

  private static Query insert(DSLContext sql, String name) {
    return sql.insertInto(ITEM).set(NAME, name);
  }

  interface Items {
    @Insert("insert into item (name) values (#{name})")
    void add(String name);

    @Select("select name from item order by name")
    List<String> names();
  }

  @Test
  void myBatisBatchesCommitsAndDropsWhatWasNotCommitted() {
    var configuration =
        new Configuration(new Environment("shop", new JdbcTransactionFactory(), pool));
    configuration.addMapper(Items.class);
    SqlSessionFactory sessions = new SqlSessionFactoryBuilder().build(configuration);

    try (SqlSession session = sessions.openSession(ExecutorType.BATCH)) {
      List.of("a", "b").forEach(session.getMapper(Items.class)::add);
      session.commit();
    }
    try (SqlSession session = sessions.openSession(ExecutorType.REUSE)) {
      session.getMapper(Items.class).add("lost");
      assertThat(session.getMapper(Items.class).names()).containsExactly("a", "b", "lost");
    }

    assertEverydayWorkLeft("a", "b");
  }

  @Test
  void jdbiBatchesBindsArraysAndRollsBack() {
    Jdbi jdbi = Jdbi.create(pool);
    String insert = "insert into item (name) values (?)";

    jdbi.useTransaction(
        TransactionIsolationLevel.REPEATABLE_READ,
        handle -> handle.prepareBatch(insert).add("a").add("b").execute());
    assertThatThrownBy(
            () ->
                jdbi.useTransaction(
                    handle -> List.of("lost", "a").forEach(name -> handle.execute(insert, name))))
        .isInstanceOf(UnableToExecuteStatementException.class);

    List<String> found =
        jdbi.withHandle(
            handle ->
                handle
                    .createQuery("select name from item where name = any(:names)")
                    .bindArray("names", String.class, List.of("b", "z"))
                    .mapTo(String.class)
                    .list());
    assertThat(found).containsExactly("b");
    assertEverydayWorkLeft("a", "b");
  }

  @Test
  void jdbisPostgresPluginUnwrapsOnEveryBorrowForFree() {
    Jdbi jdbi = Jdbi.create(pool).installPlugin(new PostgresPlugin());
    for (String name : new String[] {"a", "b"}) {
      jdbi.useHandle(handle -> handle.execute("insert into item (name) values (?)", name));
    }
    assertEverydayWorkLeft("a", "b");
  }
}
