package dev.cistern.examples.frameworks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.Pools;
import jakarta.persistence.Entity;
import jakarta.persistence.EntityManagerFactory;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import jakarta.persistence.Lob;
import jakarta.persistence.LockModeType;
import jakarta.persistence.PersistenceConfiguration;
import jakarta.persistence.PersistenceException;
import jakarta.persistence.Version;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class HibernateTest extends OnPostgres {
  @Entity(name = "item")
  static class Item {
    @Id
    @GeneratedValue(strategy = GenerationType.IDENTITY)
    Long id;

    String name;

    static Item named(String name) {
      Item item = new Item();
      item.name = name;
      return item;
    }
  }

  @Entity(name = "note")
  static class Note {
    @Id @GeneratedValue Long id;
    @Version int version;
    @Lob String text = "long text";
    String[] tags = {"x", "y"};
  }

  private EntityManagerFactory start() {
    return new PersistenceConfiguration("shop")
        .managedClass(Item.class)
        .managedClass(Note.class)
        .property("jakarta.persistence.nonJtaDataSource", pool)
        .property("hibernate.hbm2ddl.auto", "update")
        .property("hibernate.jdbc.batch_size", 20)
        .createEntityManagerFactory();
  }

  @Test
  void ownsItsPoolThroughAConnectionProvider() {
    try (EntityManagerFactory jpa =
        new PersistenceConfiguration("own")
            .managedClass(Item.class)
            .property(
                "hibernate.connection.provider_class", CisternConnectionProvider.class.getName())
            .property("hibernate.cistern.jdbcUrl", database.url())
            .property("hibernate.cistern.username", database.user())
            .property("hibernate.cistern.password", database.password())
            .createEntityManagerFactory()) {
      jpa.runInTransaction(em -> em.persist(Item.named("a")));
      assertThat(Pools.all()).hasSize(1);
    }
    assertThat(database.column("select name from item")).containsExactly("a");
    assertThat(Pools.all()).isEmpty();
  }

  @Test
  void persistsLocksUpdatesAndRollsBack() {
    try (EntityManagerFactory jpa = start()) {
      Item item = Item.named("a");
      jpa.runInTransaction(em -> Stream.of(item, Item.named("b")).forEach(em::persist));
      Map<String, Object> wait = Map.of("jakarta.persistence.lock.timeout", 5000);
      jpa.runInTransaction(
          em -> em.find(Item.class, item.id, LockModeType.PESSIMISTIC_WRITE, wait).name = "c");
      assertThatThrownBy(
              () ->
                  jpa.runInTransaction(
                      em -> Stream.of("lost", "b").map(Item::named).forEach(em::persist)))
          .isInstanceOf(PersistenceException.class);
    }

    assertEverydayWorkLeft("b", "c");
  }

  @Test
  void batchesAndStreamsEntitiesWithSequencesLobsAndArrays() {
    try (EntityManagerFactory jpa = start()) {
      jpa.runInTransaction(em -> IntStream.range(0, 60).forEach(i -> em.persist(new Note())));
      jpa.runInTransaction(
          em -> {
            try (Stream<Note> notes =
                em.createQuery("from note", Note.class)
                    .setHint("org.hibernate.fetchSize", 10)
                    .getResultStream()) {
              assertThat(notes.map(note -> note.text + note.tags[1]))
                  .hasSize(60)
                  .containsOnly("long texty");
            }
          });
    }

    assertEverydayWorkLeft();
  }
}
