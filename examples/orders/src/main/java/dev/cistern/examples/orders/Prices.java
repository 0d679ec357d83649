package dev.cistern.examples.orders;

import org.springframework.beans.factory.annotation.Value;
import org.springframework.http.HttpStatus;
import org.springframework.stereotype.Component;
import org.springframework.web.client.HttpClientErrorException;
import org.springframework.web.client.RestClient;
import org.springframework.web.server.ResponseStatusException;

/** The client of the price service. */
@Component
class Prices {
  record Price(int cents) {}

  private final RestClient client;

  Prices(RestClient.Builder builder, @Value("${prices.url}") String url) {
    client = builder.baseUrl(url).build();
  }

  int centsFor(String product) {
    try {
      return client.get().uri("/{name}.json", product).retrieve().requiredBody(Price.class).cents();
    } catch (HttpClientErrorException.NotFound e) {
      throw new ResponseStatusException(HttpStatus.BAD_REQUEST, "That product has no price.", e);
    }
  }
}
