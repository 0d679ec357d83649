package dev.cistern.spring.internal;

/** Where Spring Boot 3 and 4 keep their auto-configurations, which are ordered against by name. */
public final class BootPackages {
  public static final String V3 = "org.springframework.boot.autoconfigure.";
  public static final String V4 = "org.springframework.boot.";
  public static final String DATA_SOURCE_V3 = V3 + "jdbc.DataSourceAutoConfiguration";
  public static final String DATA_SOURCE_V4 = V4 + "jdbc.autoconfigure.DataSourceAutoConfiguration";

  private BootPackages() {}
}
