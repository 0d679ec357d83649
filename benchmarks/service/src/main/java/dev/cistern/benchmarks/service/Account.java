package dev.cistern.benchmarks.service;

import jakarta.persistence.Entity;
import jakarta.persistence.Id;

/** A row of the service's one table. */
@Entity
public class Account {
  static final int COUNT = 900;

  @Id int id;
  long balance;
}
