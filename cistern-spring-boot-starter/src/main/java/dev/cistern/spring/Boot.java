package dev.cistern.spring;

/** Where Spring Boot 3 and 4 keep their auto-configurations, which are ordered against by name. */
final class Boot {
  static final String V3 = "org.springframework.boot.autoconfigure.";
  static final String V4 = "org.springframework.boot.";
  static final String DATA_SOURCE_V3 = V3 + "jdbc.DataSourceAutoConfiguration";
  static final String DATA_SOURCE_V4 = V4 + "jdbc.autoconfigure.DataSourceAutoConfiguration";

  private Boot() {}
}
