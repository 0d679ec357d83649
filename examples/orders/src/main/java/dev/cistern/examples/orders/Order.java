package dev.cistern.examples.orders;

import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import jakarta.persistence.Table;

@Entity
@Table(name = "orders")
class Order {
  @Id
  @GeneratedValue(strategy = GenerationType.IDENTITY)
  private long id;

  private String product = "";
  private int quantity;
  private long totalCents;

  protected Order() {}

  Order(String product, int quantity, long totalCents) {
    this.product = product;
    this.quantity = quantity;
    this.totalCents = totalCents;
  }

  Receipt receipt() {
    return new Receipt(id, product, quantity, totalCents);
  }

  record Receipt(long id, String product, int quantity, long totalCents) {}
}
