package dev.cistern.examples.orders;

import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

@RestController
class OrderController {
  record NewOrder(@Nullable String product, int quantity) {}

  private final Orders orders;
  private final Prices prices;

  OrderController(Orders orders, Prices prices) {
    this.orders = orders;
    this.prices = prices;
  }

  @PostMapping("/orders")
  @ResponseStatus(HttpStatus.CREATED)
  Order.Receipt place(@RequestBody NewOrder request) {
    String product = request.product();
    if (product == null || !product.matches("[\\w-]{1,40}") || request.quantity() < 1) {
      throw new ResponseStatusException(
          HttpStatus.BAD_REQUEST,
          "Give a product of 1 to 40 letters, digits or hyphens, and a quantity of 1 or more.");
    }
    // Before the transaction, so that no connection is held while another service answers.
    long total = (long) prices.centsFor(product) * request.quantity();
    return orders.save(new Order(product, request.quantity(), total)).receipt();
  }

  @GetMapping("/orders/{id}")
  ResponseEntity<Order.Receipt> find(@PathVariable long id) {
    return ResponseEntity.of(orders.findById(id).map(Order::receipt));
  }
}
