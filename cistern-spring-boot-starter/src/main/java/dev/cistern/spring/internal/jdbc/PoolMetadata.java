package dev.cistern.spring.internal.jdbc;

import dev.cistern.jdbc.CisternDataSource;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.jdbc.metadata.AbstractDataSourcePoolMetadata;

/** What Spring Boot's {@code jdbc.connections.*} meters and JPA set-up ask of a pool. */
public final class PoolMetadata extends AbstractDataSourcePoolMetadata<CisternDataSource> {
  private PoolMetadata(CisternDataSource source) {
    super(source);
  }

  public static @Nullable PoolMetadata of(DataSource source) {
    CisternDataSource cistern = DataSources.unwrap(source);
    return cistern == null ? null : new PoolMetadata(cistern);
  }

  @Override
  public Integer getActive() {
    return getDataSource().stats().inUse();
  }

  @Override
  public Integer getIdle() {
    return getDataSource().stats().idle();
  }

  @Override
  public Integer getMax() {
    return getDataSource().getMaximumPoolSize();
  }

  @Override
  public Integer getMin() {
    int minimum = getDataSource().getMinimumIdle();
    return minimum < 0 ? getMax() : minimum;
  }

  @Override
  @SuppressWarnings("NullAway") // Null means none, as Spring documents.
  public @Nullable String getValidationQuery() {
    return getDataSource().getConnectionTestQuery();
  }

  @Override
  public Boolean getDefaultAutoCommit() {
    return getDataSource().isAutoCommit();
  }
}
