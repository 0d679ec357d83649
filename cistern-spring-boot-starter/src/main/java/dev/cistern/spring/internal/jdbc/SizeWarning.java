package dev.cistern.spring.internal.jdbc;

import dev.cistern.jdbc.CisternDataSource;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;

/** Warns when every web thread could be stuck in the database at once. */
public final class SizeWarning implements SmartInitializingSingleton {
  private static final int DEFAULT_THREADS = 200;

  private final DataSources sources;
  private final Environment environment;

  public SizeWarning(DataSources sources, Environment environment) {
    this.sources = sources;
    this.environment = environment;
  }

  @Override
  public void afterSingletonsInstantiated() {
    if (Runtime.version().feature() >= 21
        && environment.getProperty("spring.threads.virtual.enabled", Boolean.class, false)) {
      return;
    }
    if (isPresent("org.apache.catalina.startup.Tomcat")) {
      compare("server.tomcat.threads.max", DEFAULT_THREADS);
    } else if (isPresent("org.eclipse.jetty.server.Server")) {
      compare("server.jetty.threads.max", DEFAULT_THREADS);
    } else if (isPresent("io.undertow.Undertow")) {
      compare(
          "server.undertow.threads.worker",
          8 * Math.max(2, Runtime.getRuntime().availableProcessors()));
    }
  }

  private static boolean isPresent(String className) {
    return ClassUtils.isPresent(className, null);
  }

  private void compare(String property, int fallback) {
    int threads = environment.getProperty(property, Integer.class, fallback);
    for (CisternDataSource source : sources.cisterns()) {
      if (source.getMaximumPoolSize() >= threads) {
        LoggerFactory.getLogger(SizeWarning.class)
            .warn(
                ("Pool \"%s\": maximumPoolSize is %s but %s is %s, so requests cannot use all of the pool, and a slow"
                        + " database can occupy every web thread. Make the pool the smaller.")
                    .formatted(source.name(), source.getMaximumPoolSize(), property, threads));
      }
    }
  }
}
