package dev.cistern.jdbc;

import java.util.Collections;
import java.util.Hashtable;
import java.util.Locale;
import java.util.Properties;
import java.util.Set;
import javax.naming.Context;
import javax.naming.Name;
import javax.naming.RefAddr;
import javax.naming.Reference;
import javax.naming.spi.ObjectFactory;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * Makes a {@link CisternDataSource} from a container's resource definition, such as a {@code
 * <Resource>} in Tomcat's {@code context.xml}. Its attributes are the data source's properties.
 */
public final class CisternJndiFactory implements ObjectFactory {
  /** Attributes that are addressed to the container, which passes them on all the same. */
  private static final Set<String> CONTAINERS_OWN =
      Set.of("auth", "closemethod", "description", "factory", "scope", "singleton");

  private static final Set<String> TYPES =
      Set.of(DataSource.class.getName(), CisternDataSource.class.getName());

  /** Creates the factory. Containers call this. */
  public CisternJndiFactory() {}

  /**
   * Returns a data source that has not started, or null if the reference is to something else.
   *
   * @throws IllegalArgumentException for an unknown attribute or a bad value
   */
  @Override
  public @Nullable CisternDataSource getObjectInstance(
      @Nullable Object definition,
      @Nullable Name name,
      @Nullable Context context,
      @Nullable Hashtable<?, ?> environment) {
    if (!(definition instanceof Reference reference) || !TYPES.contains(reference.getClassName())) {
      return null;
    }
    Properties properties = new Properties();
    for (RefAddr attribute : Collections.list(reference.getAll())) {
      if (attribute.getContent() != null
          && !CONTAINERS_OWN.contains(attribute.getType().toLowerCase(Locale.ROOT))) {
        properties.put(attribute.getType(), attribute.getContent());
      }
    }
    return new CisternDataSource(properties);
  }
}
