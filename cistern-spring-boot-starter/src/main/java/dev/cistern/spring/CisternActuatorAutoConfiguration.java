package dev.cistern.spring;

import dev.cistern.Monitored;
import dev.cistern.micrometer.CisternMetrics;
import dev.cistern.opentelemetry.CisternTelemetry;
import dev.cistern.spring.internal.CisternProperties;
import dev.cistern.spring.internal.actuator.PoolsEndpoint;
import dev.cistern.spring.internal.jdbc.DataSources;
import io.opentelemetry.api.GlobalOpenTelemetry;
import io.opentelemetry.api.OpenTelemetry;
import java.util.List;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Lazy;
import org.springframework.util.ClassUtils;

/** Meters and telemetry for every pool, and the {@code cistern} endpoint. */
@AutoConfiguration
@EnableConfigurationProperties(CisternProperties.class)
public final class CisternActuatorAutoConfiguration {
  CisternActuatorAutoConfiguration() {}

  /** Data sources that have not started are not yet known to {@code Pools}. */
  private static List<Monitored> declared(ObjectProvider<DataSources> sources) {
    return sources.stream().<Monitored>flatMap(found -> found.cisterns().stream()).toList();
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(
      value = CisternMetrics.class,
      name = "io.micrometer.core.instrument.MeterRegistry")
  static class Meters {
    @Bean
    @ConditionalOnMissingBean
    CisternMetrics cisternMetrics(
        ObjectProvider<DataSources> sources, CisternProperties properties) {
      return CisternMetrics.ofAll(declared(sources).toArray(Monitored[]::new))
          .withHikariNames(properties.hikariMeters())
          .withHistograms(properties.histograms());
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(CisternTelemetry.class)
  static class Telemetry {
    /**
     * Without the agent, reading the global instance would stop the application from setting it.
     */
    @Bean
    @Lazy(false)
    @ConditionalOnMissingBean
    CisternTelemetry cisternTelemetry(ObjectProvider<OpenTelemetry> bean) {
      return CisternTelemetry.install(
          ClassUtils.isPresent("io.opentelemetry.javaagent.OpenTelemetryAgent", null)
              ? GlobalOpenTelemetry.get()
              : bean.getIfUnique(OpenTelemetry::noop));
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(ConditionalOnAvailableEndpoint.class)
  static class Endpoint {
    @Bean
    @ConditionalOnAvailableEndpoint
    PoolsEndpoint cisternEndpoint(ObjectProvider<DataSources> sources) {
      return new PoolsEndpoint(declared(sources));
    }
  }
}
