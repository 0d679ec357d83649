package dev.cistern.spring.internal;

import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/** The {@code cistern.*} properties. {@code spring-configuration-metadata.json} describes each. */
@ConfigurationProperties("cistern")
public record CisternProperties(
    @Nullable Duration requestDeadline,
    @DefaultValue List<String> requestDeadlineExemptPaths,
    @Nullable Boolean answerUnavailable,
    @DefaultValue("1s") Duration healthTimeout,
    @DefaultValue("10s") Duration shutdownGrace,
    @DefaultValue("true") boolean hikariMeters,
    boolean histograms,
    @DefaultValue Http http) {

  public CisternProperties {
    requirePositive("request-deadline", requestDeadline);
    requirePositive("health-timeout", healthTimeout);
    if (shutdownGrace.isNegative()) {
      throw new IllegalArgumentException(
          "cistern.shutdown-grace is %s ms. Set it to 0 or more."
              .formatted(shutdownGrace.toMillis()));
    }
    for (String path : requestDeadlineExemptPaths) {
      if (!path.startsWith("/")) {
        throw new IllegalArgumentException(
            "cistern.request-deadline-exempt-paths has \"%s\". Start each path with \"/\"."
                .formatted(path));
      }
    }
  }

  private static void requirePositive(String name, @Nullable Duration time) {
    if (time != null && (time.isNegative() || time.isZero())) {
      throw new IllegalArgumentException(
          "cistern.%s is %s ms. Set it to a time such as 2s, or remove it."
              .formatted(name, time.toMillis()));
    }
  }

  /** What is null is left to the client's own default. */
  public record Http(
      @Nullable Duration deadline,
      @Nullable Duration maxWait,
      @Nullable Integer maxPerHost,
      @Nullable Integer maxTotal,
      @Nullable Duration maxLifetime,
      @Nullable Duration idleTimeout,
      @Nullable Integer retries,
      @Nullable Boolean timeoutsEndAtHeaders) {}
}
