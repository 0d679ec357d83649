package dev.cistern.benchmarks.service;

import jakarta.persistence.EntityManager;
import java.util.concurrent.ThreadLocalRandom;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Isolation;
import org.springframework.transaction.annotation.Transactional;

/** The service's transactions, each on a random row. Each returns how many rows it wrote. */
@Service
class Accounts {
  private final EntityManager entities;

  Accounts(EntityManager entities) {
    this.entities = entities;
  }

  @Transactional
  int write() {
    return entities
        .createQuery("update Account set balance = balance + 1 where id = :id")
        .setParameter("id", anyId())
        .executeUpdate();
  }

  @Transactional
  int writeAsTenant() {
    entities.createNativeQuery("SET search_path TO tenant, public").executeUpdate();
    return write();
  }

  @Transactional(readOnly = true)
  int read() {
    if (entities.find(Account.class, anyId()) == null) {
      throw new IllegalStateException("An account is missing.");
    }
    return 0;
  }

  @Transactional(isolation = Isolation.SERIALIZABLE)
  int readSerializably() {
    return read();
  }

  private static int anyId() {
    return ThreadLocalRandom.current().nextInt(Account.COUNT);
  }
}
