package dev.cistern.spring;

import dev.cistern.spring.internal.CisternProperties;
import dev.cistern.spring.internal.web.RequestFilter;
import dev.cistern.spring.internal.web.RouteNaming;
import dev.cistern.spring.internal.web.StreamingExemption;
import java.util.ArrayList;
import java.util.List;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.util.StringUtils;
import org.springframework.web.servlet.config.annotation.WebMvcConfigurer;
import org.springframework.web.servlet.handler.MappedInterceptor;

/** One deadline for each servlet request, and 503 for a request that is safe to send again. */
@AutoConfiguration
@ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
@EnableConfigurationProperties(CisternProperties.class)
public final class CisternWebAutoConfiguration {
  CisternWebAutoConfiguration() {}

  @Bean
  RequestFilter cisternRequestFilter(CisternProperties properties, Environment environment) {
    List<String> exempt = new ArrayList<>(properties.requestDeadlineExemptPaths());
    String actuator =
        StringUtils.trimTrailingCharacter(
            environment.getProperty("management.endpoints.web.base-path", "/actuator"), '/');
    if (!actuator.isEmpty()) {
      exempt.add(actuator + "/**");
    }
    return new RequestFilter(properties, exempt);
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(WebMvcConfigurer.class)
  static class Mvc {
    /** As a bean it reaches every handler mapping, the actuator's included. */
    @Bean
    MappedInterceptor cisternStreamingExemption() {
      return new MappedInterceptor(null, new StreamingExemption());
    }

    @Bean
    MappedInterceptor cisternRouteNaming() {
      return new MappedInterceptor(null, new RouteNaming());
    }
  }
}
