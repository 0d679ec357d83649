package dev.cistern.spring.internal.jdbc;

import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.spring.internal.CisternProperties;
import java.time.Duration;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.DestructionAwareBeanPostProcessor;

/** Lets borrowers finish before a data source's {@code close()} would cut them off. */
public final class GracefulShutdown implements DestructionAwareBeanPostProcessor {
  private final ObjectProvider<CisternProperties> properties;
  private volatile Duration grace = Duration.ZERO;

  public GracefulShutdown(ObjectProvider<CisternProperties> properties) {
    this.properties = properties;
  }

  @Override
  public Object postProcessBeforeInitialization(Object bean, String name) {
    if (requiresDestruction(bean)) {
      // No bean can be looked up once the context is closing.
      grace = properties.getObject().shutdownGrace();
    }
    return bean;
  }

  @Override
  public boolean requiresDestruction(Object bean) {
    return bean instanceof CisternDataSource;
  }

  @Override
  public void postProcessBeforeDestruction(Object bean, String name) {
    if (bean instanceof CisternDataSource source) {
      source.close(grace);
    }
  }
}
