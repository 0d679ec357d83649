package dev.cistern.spring.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.Monitored;
import dev.cistern.Pools;
import dev.cistern.http.CisternHttpClient;
import dev.cistern.testbed.Authority;
import java.io.IOException;
import java.util.List;
import javax.net.ssl.SSLHandshakeException;
import org.junit.jupiter.api.Test;
import org.springframework.test.util.ReflectionTestUtils;
import org.springframework.web.client.ResourceAccessException;
import org.springframework.web.client.RestClient;

class RestClientTest {
  private static List<Monitored> clients() {
    return Pools.all().stream().filter(CisternHttpClient.class::isInstance).toList();
  }

  private static RestClient.Builder builder(App app) {
    return app.bean(RestClient.Builder.class);
  }

  private static String get(RestClient.Builder builder, String url) {
    return builder.build().get().uri(url).retrieve().body(String.class);
  }

  @Test
  void isSpringBootsOwnUnlessEnabled() throws IOException {
    try (Partner partner = Partner.plain();
        App app = App.with().start()) {
      assertThat(get(builder(app), partner.url("/hello"))).isEqualTo("hello");
      assertThat(clients()).isEmpty();
    }
  }

  @Test
  void buildersShareOneClientThatClosesWithTheApplication() throws IOException {
    try (Partner partner = Partner.plain();
        App app = App.with("cistern.http.enabled=true", "cistern.http.max-total=7").start()) {
      assertThat(get(builder(app), partner.url("/hello"))).isEqualTo("hello");
      assertThat(get(builder(app), partner.url("/moved"))).isEqualTo("hello");

      assertThat(clients())
          .singleElement()
          .returns("rest-client", Monitored::name)
          .returns(7, client -> client.stats().maxSize())
          .returns(3L, client -> client.stats().borrows());
      // By name, since the class is in another package in each version.
      Object templates = app.context().getBean("restTemplateBuilder");
      Object factory = ReflectionTestUtils.invokeMethod(templates, "buildRequestFactory");
      assertThat(factory.getClass().getPackageName()).startsWith("dev.cistern.spring");
    }
    assertThat(clients()).isEmpty();
  }

  @Test
  void springBootsClientSettingsApply() throws IOException {
    try (Partner partner = Partner.plain();
        App app =
            App.with(
                    "cistern.http.enabled=true",
                    "cistern.http.deadline=1h",
                    Version.HTTP_CLIENT + ".redirects=dont-follow",
                    Version.HTTP_CLIENT + ".read-timeout=1s")
                .start()) {
      assertThat(get(builder(app), partner.url("/moved"))).isNull();
      assertThatThrownBy(() -> get(builder(app), partner.url("/silent")))
          .isInstanceOf(ResourceAccessException.class)
          .hasMessageContaining("response headers");
    }
  }

  @Test
  void anSslBundleIsTrustedOnlyWhereItIsApplied() throws IOException {
    Authority authority = new Authority("partner");
    try (Partner partner = Partner.signedBy(authority);
        App app =
            App.with(
                    "cistern.http.enabled=true",
                    "spring.ssl.bundle.pem.partner.truststore.certificate="
                        + authority.certificatePem())
                .start()) {
      String url = partner.url("/hello");

      assertThat(get(builder(app).apply(Version.sslBundle(app, "partner")), url))
          .isEqualTo("hello");
      assertThatThrownBy(() -> get(builder(app), url))
          .hasCauseInstanceOf(SSLHandshakeException.class);
      assertThat(clients()).hasSize(2);
    }
  }
}
