package dev.cistern.internal.monitor;

import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Tells whose code a stack frame is, by the name of its class. */
public final class StackFrames {
  // Derived from this class, so that it holds when an application relocates Cistern.
  private static final String ROOT =
      StackFrames.class.getPackageName().replaceFirst("[^.]+\\.[^.]+$", "");
  private static final Pattern CISTERN =
      Pattern.compile(
          Pattern.quote(ROOT)
              + "([A-Z]|(buffer|internal|jdbc|http2?|spring|junit|micrometer|opentelemetry)\\.).*");
  private static final Pattern TEST = Pattern.compile("[^$]*(Test|Tests|IT)(\\$.*)?");
  private static final Pattern SPRING_PROXY =
      Pattern.compile("(.*)\\$\\$(EnhancerBy)?SpringCGLIB\\$\\$\\w+");
  private static final List<String> MIGRATION_TOOLS = List.of("org.flywaydb.", "liquibase.");
  private static final List<String> FRAMEWORKS =
      List.of(
          "java.",
          "javax.",
          "jakarta.",
          "jdk.",
          "sun.",
          "com.sun.",
          "kotlin.",
          "kotlinx.",
          "scala.",
          "groovy.",
          "org.codehaus.groovy.",
          "org.springframework.",
          "org.aspectj.",
          "org.apache.catalina.",
          "org.apache.coyote.",
          "org.apache.tomcat.",
          "org.eclipse.jetty.",
          "io.undertow.",
          "org.quartz.",
          "org.hibernate.",
          "org.postgresql.",
          "org.mariadb.",
          "com.mysql.",
          "org.eclipse.persistence.",
          "com.querydsl.",
          "org.jooq.",
          "org.jdbi.",
          "org.mybatis.",
          "org.apache.ibatis.",
          "org.jetbrains.exposed.",
          "org.apache.commons.dbutils.",
          "org.apache.hc.",
          "feign.",
          "io.github.resilience4j.",
          "io.micrometer.",
          "io.opentelemetry.",
          "net.ttddyy.",
          "com.p6spy.",
          "org.junit.",
          "org.assertj.");

  private StackFrames() {}

  static boolean isCistern(String className) {
    return CISTERN.matcher(className).matches() && !TEST.matcher(className).matches();
  }

  /** Returns whether this is application code: not Cistern, the JDK, a framework or a proxy. */
  public static boolean isApplication(String className) {
    return !isCistern(className)
        && FRAMEWORKS.stream().noneMatch(className::startsWith)
        && !isMigrationTool(className)
        && !className.contains("CGLIB$$")
        && !className.contains("$HibernateProxy")
        && !className.contains(".$Proxy");
  }

  /**
   * Returns the application's innermost frame. A transactional method borrows in its proxy, before
   * its own frame exists; when no application code called that proxy, the method is the answer.
   */
  static Optional<StackTraceElement> callSite(List<StackTraceElement> frames) {
    for (int i = 0; i < frames.size(); i++) {
      StackTraceElement frame = frames.get(i);
      if (isApplication(frame.getClassName())) {
        return Optional.of(frame);
      }
      Matcher proxy = SPRING_PROXY.matcher(frame.getClassName());
      if (proxy.matches()
          && isApplication(proxy.group(1))
          && !(i + 1 < frames.size() && isApplication(frames.get(i + 1).getClassName()))) {
        return Optional.of(new StackTraceElement(proxy.group(1), frame.getMethodName(), null, -1));
      }
    }
    return Optional.empty();
  }

  /** These hold one connection idle, for its lock, for as long as a migration runs on another. */
  public static boolean isMigrationTool(String className) {
    return MIGRATION_TOOLS.stream().anyMatch(className::startsWith);
  }

  /** Words a frame as {@code OrderDao.find(OrderDao.java:31)}. */
  public static String format(StackTraceElement frame) {
    String type = frame.getClassName().substring(frame.getClassName().lastIndexOf('.') + 1);
    return new StackTraceElement(
            type, frame.getMethodName(), frame.getFileName(), frame.getLineNumber())
        .toString()
        .replace("(Unknown Source)", "");
  }
}
