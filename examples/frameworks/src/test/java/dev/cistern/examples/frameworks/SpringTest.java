package dev.cistern.examples.frameworks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.Deadline;
import dev.cistern.Holder;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.dao.DuplicateKeyException;
import org.springframework.dao.QueryTimeoutException;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.simple.SimpleJdbcInsert;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Isolation;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;

class SpringTest extends OnPostgres {
  private static final String INSERT = "insert into item (name) values (?)";

  @AutoClose
  private final AnnotationConfigApplicationContext context =
      new AnnotationConfigApplicationContext();

  private final JdbcTemplate jdbc = new JdbcTemplate(pool);
  private Transactions in;

  @EnableTransactionManagement
  static class Transactions {
    @Transactional
    public void required(Runnable work) {
      work.run();
    }

    @Transactional(propagation = Propagation.REQUIRES_NEW)
    public void separate(Runnable work) {
      work.run();
    }

    @Transactional(propagation = Propagation.NESTED)
    public void savepoint(Runnable work) {
      work.run();
    }

    @Transactional(readOnly = true, isolation = Isolation.SERIALIZABLE, timeout = 30)
    public void report(Runnable work) {
      work.run();
    }
  }

  @BeforeEach
  void startSpring() {
    context.registerBean(JdbcTransactionManager.class, () -> new JdbcTransactionManager(pool));
    context.register(Transactions.class);
    context.refresh();
    in = context.getBean(Transactions.class);
  }

  private void insert(String... names) {
    Stream.of(names).forEach(name -> jdbc.update(INSERT, name));
  }

  @Test
  void jdbcTemplateQueriesBatchesAndReturnsKeys() {
    Number id =
        new SimpleJdbcInsert(jdbc)
            .withTableName("item")
            .usingGeneratedKeyColumns("id")
            .executeAndReturnKey(Map.of("name", "a"));
    jdbc.batchUpdate(INSERT, List.of(new Object[] {"b"}, new Object[] {"c"}));

    assertThat(jdbc.queryForObject("select name from item where id = ?", String.class, id))
        .isEqualTo("a");
    try (Stream<String> names =
        jdbc.queryForStream("select name from item", (row, n) -> row.getString(1))) {
      assertThat(names).hasSize(3);
    }
    assertThatThrownBy(() -> insert("a")).isInstanceOf(DuplicateKeyException.class);
    assertEverydayWorkLeft("a", "b", "c");
  }

  @Test
  void transactionsCommitRollBackNestAndChangeIsolation() {
    in.report(
        () ->
            assertThat(jdbc.queryForObject("show transaction_isolation", String.class))
                .isEqualTo("serializable"));
    in.required(
        () -> {
          insert("outer");
          assertThatThrownBy(() -> in.savepoint(() -> insert("undone", "outer")))
              .isInstanceOf(DuplicateKeyException.class);
        });
    assertThatThrownBy(
            () ->
                in.required(
                    () -> {
                      in.separate(() -> insert("audit"));
                      insert("lost", "outer");
                    }))
        .isInstanceOf(DuplicateKeyException.class);

    assertEverydayWorkLeft("outer", "audit");
  }

  @Test
  void sessionSettingIsResetAndSoIsCounted() {
    pool.setMaximumPoolSize(1);

    in.required(() -> jdbc.execute("set statement_timeout = 1234"));

    assertThat(jdbc.queryForObject("show statement_timeout", String.class)).isEqualTo("0");
    assertThat(pool.stats().resets()).isEqualTo(1);
  }

  @Test
  void expiredDeadlineRollsTheTransactionBack() {
    in.required(() -> insert("before"));
    Runnable slow =
        () -> {
          insert("lost");
          jdbc.queryForList("select count(*) from item, pg_sleep(60)");
        };

    assertThatThrownBy(() -> Deadline.after(Duration.ofSeconds(1)).run(() -> in.required(slow)))
        .isInstanceOf(QueryTimeoutException.class);

    assertThat(jdbc.queryForList("select name from item", String.class)).containsExactly("before");
  }

  @Test
  void holderIsTheApplicationsMethodAndNotSprings() {
    in.required(
        () -> {
          Holder holder = pool.holders().get(0);
          assertThat(holder.callSite().orElseThrow().getMethodName()).startsWith("holderIs");
        });
  }
}
