package dev.cistern.spring.it;

import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import org.junit.jupiter.api.Test;
import org.springframework.boot.http.client.ClientHttpRequestFactoryBuilder;
import org.springframework.boot.http.client.HttpClientSettings;
import org.springframework.boot.http.client.HttpCookieHandling;

class UnsupportedSettingsTest {
  @Test
  void anAddressFilterOrCookiesAreRefusedRatherThanIgnored() {
    try (App app = App.with("cistern.http.enabled=true").start()) {
      ClientHttpRequestFactoryBuilder<?> builder = app.bean(ClientHttpRequestFactoryBuilder.class);
      HttpClientSettings settings = HttpClientSettings.defaults();

      assertThatIllegalStateException()
          .isThrownBy(() -> builder.build(settings.withInetAddressFilter(address -> false)))
          .withMessageContaining("InetAddressFilter");
      assertThatIllegalStateException()
          .isThrownBy(() -> builder.build(settings.withCookieHandling(HttpCookieHandling.ENABLE)))
          .withMessageContaining("cookie handling");
    }
  }
}
