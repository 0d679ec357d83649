package dev.cistern.examples.frameworks;

import dev.cistern.jdbc.CisternDataSource;
import java.util.Map;
import java.util.Properties;
import org.hibernate.engine.jdbc.connections.internal.DataSourceConnectionProvider;

/**
 * For Hibernate without a container: name it in {@code hibernate.connection.provider_class}, and
 * put the settings under {@code hibernate.cistern}.
 */
public class CisternConnectionProvider extends DataSourceConnectionProvider {
  private static final String PREFIX = "hibernate.cistern.";

  @Override
  public void configure(Map<String, Object> values) {
    Properties settings = new Properties();
    values.keySet().stream()
        .filter(key -> key.startsWith(PREFIX))
        .forEach(key -> settings.put(key.substring(PREFIX.length()), values.get(key)));
    setDataSource(new CisternDataSource(settings));
    super.configure(values);
  }

  @Override
  public void stop() {
    ((CisternDataSource) getDataSource()).close();
    super.stop();
  }
}
