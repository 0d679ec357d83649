package dev.cistern.spring.internal.jdbc;

import dev.cistern.Deadline;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.config.BeanPostProcessor;

/**
 * Initialises the beans that migrate a schema inside a deadline with no limit, which takes the
 * place of {@code statementTimeout}.
 */
public final class MigrationExemption implements BeanPostProcessor, DisposableBean {
  private static final Set<String> MIGRATORS =
      Set.of(
          "Flyway",
          "FlywayMigrationInitializer",
          "SpringLiquibase",
          "MultiTenantSpringLiquibase",
          "AbstractScriptDatabaseInitializer",
          "DataSourceInitializer",
          "AbstractEntityManagerFactoryBean");

  @SuppressWarnings("ThreadLocalUsage") // For each context, and removed after use.
  private final ThreadLocal<Map.Entry<String, Deadline.Entered>> outermost = new ThreadLocal<>();

  @Override
  @SuppressWarnings("MustBeClosedChecker")
  public Object postProcessBeforeInitialization(Object bean, String name) {
    if (outermost.get() == null
        && Stream.<Class<?>>iterate(bean.getClass(), Objects::nonNull, Class::getSuperclass)
            .map(type -> type.getName().substring(type.getName().lastIndexOf('.') + 1))
            .anyMatch(MIGRATORS::contains)) {
      outermost.set(Map.entry(name, Deadline.after(ChronoUnit.FOREVER.getDuration()).enter()));
    }
    return bean;
  }

  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    if (outermost.get() != null && outermost.get().getKey().equals(name)) {
      destroy();
    }
    return bean;
  }

  /** A migration that fails has no after-call, but the same thread then destroys the context. */
  @Override
  public void destroy() {
    if (outermost.get() != null) {
      outermost.get().getValue().close();
    }
    outermost.remove();
  }
}
