package dev.cistern.examples.frameworks;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.springframework.batch.core.BatchStatus;
import org.springframework.batch.core.configuration.annotation.EnableBatchProcessing;
import org.springframework.batch.core.configuration.annotation.EnableJdbcJobRepository;
import org.springframework.batch.core.job.builder.JobBuilder;
import org.springframework.batch.core.job.parameters.JobParameters;
import org.springframework.batch.core.launch.JobOperator;
import org.springframework.batch.core.repository.JobRepository;
import org.springframework.batch.core.step.builder.StepBuilder;
import org.springframework.batch.infrastructure.item.database.JdbcCursorItemReader;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.io.ClassPathResource;
import org.springframework.data.annotation.Id;
import org.springframework.data.jdbc.repository.config.AbstractJdbcConfiguration;
import org.springframework.data.jdbc.repository.config.EnableJdbcRepositories;
import org.springframework.data.jdbc.repository.query.Query;
import org.springframework.data.repository.ListCrudRepository;
import org.springframework.data.repository.query.Param;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.namedparam.NamedParameterJdbcTemplate;
import org.springframework.jdbc.datasource.init.ResourceDatabasePopulator;
import org.springframework.jdbc.support.JdbcTransactionManager;

/** Spring Data JDBC and Spring Batch. */
class SpringDataTest extends OnPostgres {
  record Item(@Id Long id, String name) {}

  interface Items extends ListCrudRepository<Item, Long> {
    @Query("select * from item where name = any(:names)")
    List<Item> named(@Param("names") String[] names);
  }

  @Configuration
  @EnableJdbcRepositories(considerNestedRepositories = true)
  static class Data extends AbstractJdbcConfiguration {}

  @Configuration
  @EnableBatchProcessing
  @EnableJdbcJobRepository
  static class Batch {}

  private AnnotationConfigApplicationContext start(Class<?> configuration) {
    var context = new AnnotationConfigApplicationContext();
    context.getBeanFactory().registerSingleton("dataSource", pool);
    context.registerBean(
        "transactionManager", JdbcTransactionManager.class, () -> new JdbcTransactionManager(pool));
    context.registerBean(
        NamedParameterJdbcTemplate.class, () -> new NamedParameterJdbcTemplate(pool));
    context.register(configuration);
    context.refresh();
    return context;
  }

  @Test
  void aRepositorySavesAndDeletes() {
    try (var context = start(Data.class)) {
      Items items = context.getBean(Items.class);
      List<Item> saved = items.saveAll(List.of(new Item(null, "a"), new Item(null, "b")));
      items.delete(saved.get(0));
    }
    assertEverydayWorkLeft("b");
  }

  @Test
  void anArrayParameterIsMadeInOneBorrowAndBoundInTheNext() {
    database.execute("insert into item (name) values ('a'), ('b')");
    try (var context = start(Data.class)) {
      assertThat(context.getBean(Items.class).named(new String[] {"b", "c"})).hasSize(1);
    }
  }

  @Test
  void aBatchJobReadsByCursorWhileItCommitsChunks() throws Exception {
    new ResourceDatabasePopulator(
            new ClassPathResource("org/springframework/batch/core/schema-postgresql.sql"))
        .execute(pool);
    var reader =
        new JdbcCursorItemReader<>(
            pool, "select generate_series(1, 25)", (row, n) -> row.getString(1));
    JdbcTemplate jdbc = new JdbcTemplate(pool);
    try (var context = start(Batch.class)) {
      JobRepository jobs = context.getBean(JobRepository.class);
      var step =
          new StepBuilder("copy", jobs)
              .<String, String>chunk(10)
              .transactionManager(context.getBean(JdbcTransactionManager.class))
              .reader(reader)
              .writer(
                  chunk ->
                      chunk.forEach(
                          name -> jdbc.update("insert into item (name) values (?)", name)))
              .build();
      var run =
          context
              .getBean(JobOperator.class)
              .start(new JobBuilder("import", jobs).start(step).build(), new JobParameters());
      assertThat(run.getStatus()).isEqualTo(BatchStatus.COMPLETED);
    }
    assertThat(database.column("select name from item order by id"))
        .isEqualTo(IntStream.rangeClosed(1, 25).mapToObj(Integer::toString).toList());
    assertThat(pool.stats().destroyed()).isZero();
  }
}
