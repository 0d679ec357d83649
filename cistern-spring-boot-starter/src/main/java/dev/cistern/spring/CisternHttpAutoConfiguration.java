package dev.cistern.spring;

import dev.cistern.spring.internal.BootPackages;
import dev.cistern.spring.internal.CisternProperties;
import dev.cistern.spring.internal.web.RestClients;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.http.client.ClientHttpRequestFactoryBuilder;
import org.springframework.context.annotation.Bean;
import org.springframework.util.ClassUtils;

/**
 * Puts {@code cistern-http} under the {@code RestClient.Builder} and {@code RestTemplateBuilder}.
 */
@AutoConfiguration(
    beforeName = {
      BootPackages.V3 + "http.client.HttpClientAutoConfiguration",
      BootPackages.V4 + "http.client.autoconfigure.imperative.ImperativeHttpClientAutoConfiguration"
    })
@ConditionalOnClass(ClientHttpRequestFactoryBuilder.class)
@ConditionalOnProperty(name = "cistern.http.enabled", havingValue = "true")
@EnableConfigurationProperties(CisternProperties.class)
public final class CisternHttpAutoConfiguration {
  CisternHttpAutoConfiguration() {}

  /**
   * The type is loose so that this class loads, and can say what is missing, without the client.
   */
  @Bean
  AutoCloseable cisternHttpClients(CisternProperties properties) {
    if (!ClassUtils.isPresent("dev.cistern.http.CisternHttpClient", getClass().getClassLoader())) {
      throw new IllegalStateException(
          "cistern.http.enabled is true, but the client is not on the class path. Add the dependency dev.cistern:cistern-http.");
    }
    return new RestClients(properties.http());
  }

  @Bean
  @ConditionalOnMissingBean
  ClientHttpRequestFactoryBuilder<?> clientHttpRequestFactoryBuilder(
      @Qualifier("cisternHttpClients") AutoCloseable clients) {
    return ((RestClients) clients).factoryBuilder();
  }
}
