package dev.cistern.spring.internal.jdbc;

import dev.cistern.jdbc.CisternDataSource;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.MapPropertySource;

/**
 * Spring Cloud's refresh destroys each bound bean before it binds it again, which closes a pool.
 */
public final class RefreshExemption {
  private static final String PROPERTY = "spring.cloud.refresh.never-refreshable";

  private RefreshExemption() {}

  /**
   * Adds Cistern's data sources to what the application exempts, or else to Spring Cloud's list.
   */
  public static void install(
      ConfigurableEnvironment environment, ConfigurableListableBeanFactory beans) {
    Set<String> exempt =
        new LinkedHashSet<>(
            Binder.get(environment)
                .bind(PROPERTY, Bindable.listOf(String.class))
                .orElseGet(() -> List.of("com.zaxxer.hikari.HikariDataSource")));
    exempt.add(CisternDataSource.class.getName());
    beans
        .getBeansOfType(CisternDataSource.class, false, false)
        .values()
        .forEach(source -> exempt.add(source.getClass().getName()));
    environment
        .getPropertySources()
        .addFirst(new MapPropertySource("cistern", Map.of(PROPERTY, String.join(",", exempt))));
  }
}
