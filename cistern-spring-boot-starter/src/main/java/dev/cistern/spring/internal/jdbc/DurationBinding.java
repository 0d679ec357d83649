package dev.cistern.spring.internal.jdbc;

import dev.cistern.jdbc.DataSourceSettings;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import org.springframework.boot.context.properties.bind.AbstractBindHandler;
import org.springframework.boot.context.properties.bind.BindContext;
import org.springframework.boot.context.properties.bind.BindHandler;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.core.convert.ConversionException;

/** Lets {@code 30s} bind to a data source's times under any prefix, and to no other number. */
public final class DurationBinding extends AbstractBindHandler {
  private final Set<ConfigurationPropertyName> prefixes = new HashSet<>();

  public DurationBinding(BindHandler parent) {
    super(parent);
  }

  @Override
  public <T> Bindable<T> onStart(
      ConfigurationPropertyName name, Bindable<T> target, BindContext context) {
    // The declared type may be DataSource. Only the root's value is at hand without a getter.
    if (DataSourceSettings.class.isAssignableFrom(target.getType().toClass())
        || (context.getDepth() == 0
            && target.getValue() != null
            && target.getValue().get() instanceof DataSourceSettings)) {
      prefixes.add(name);
    }
    return super.onStart(name, target, context);
  }

  @Override
  public Object onFailure(
      ConfigurationPropertyName name, Bindable<?> target, BindContext context, Exception error)
      throws Exception {
    return error instanceof ConversionException
            && target.getType().toClass() == long.class
            && prefixes.contains(name.getParent())
        ? context.getBinder().bind(name, Bindable.of(Duration.class)).get().toMillis()
        : super.onFailure(name, target, context, error);
  }
}
