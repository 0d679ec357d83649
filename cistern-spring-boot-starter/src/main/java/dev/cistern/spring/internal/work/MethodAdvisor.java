package dev.cistern.spring.internal.work;

import static java.lang.reflect.Modifier.isFinal;
import static java.lang.reflect.Modifier.isPrivate;
import static java.lang.reflect.Modifier.isStatic;

import dev.cistern.Deadline;
import dev.cistern.Operation;
import dev.cistern.spring.WithDeadline;
import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.support.AopUtils;
import org.springframework.aop.support.StaticMethodMatcherPointcutAdvisor;
import org.springframework.boot.convert.DurationStyle;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.core.annotation.MergedAnnotations.SearchStrategy;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** Applies {@link WithDeadline}, and names the work that starts in a method for that method. */
@SuppressWarnings("serial") // Never serialized.
public final class MethodAdvisor extends StaticMethodMatcherPointcutAdvisor {
  /** The last marks the listener annotations of JMS, Kafka, RabbitMQ and others. */
  private static final List<String> ENTRY_POINTS =
      List.of(
          "org.springframework.scheduling.annotation.Scheduled",
          "org.springframework.scheduling.annotation.Async",
          "org.springframework.messaging.handler.annotation.MessageMapping");

  private record Plan(String name, @Nullable Duration limit) {}

  private final Environment environment;
  private final Map<Class<?>, Map<Method, Plan>> plans = new ConcurrentHashMap<>();

  public MethodAdvisor(Environment environment) {
    this.environment = environment;
    setOrder(HIGHEST_PRECEDENCE + 100); // Outside transactions and retries.
    setClassFilter(type -> !plansOf(type).isEmpty());
    setAdvice((MethodInterceptor) this::invoke);
  }

  @Override
  public boolean matches(Method method, Class<?> type) {
    return planOf(method, type) != null;
  }

  @SuppressWarnings("try")
  private @Nullable Object invoke(MethodInvocation call) throws Throwable {
    Plan plan = planOf(call.getMethod(), Objects.requireNonNull(call.getThis()).getClass());
    if (plan == null) {
      return call.proceed();
    }
    Duration limit = plan.limit();
    try (var named = Operation.current().isEmpty() ? Operation.named(plan.name()).enter() : null;
        var limited = limit == null ? null : Deadline.after(limit).enter()) {
      return call.proceed();
    }
  }

  private @Nullable Plan planOf(Method method, Class<?> type) {
    return plansOf(type).get(AopUtils.getMostSpecificMethod(method, ClassUtils.getUserClass(type)));
  }

  private Map<Method, Plan> plansOf(Class<?> type) {
    return plans.computeIfAbsent(ClassUtils.getUserClass(type), this::plan);
  }

  private Map<Method, Plan> plan(Class<?> type) {
    Map<Method, Plan> found = new HashMap<>();
    WithDeadline all = AnnotatedElementUtils.findMergedAnnotation(type, WithDeadline.class);
    List<Method> methods =
        List.of(
            ReflectionUtils.getUniqueDeclaredMethods(type, ReflectionUtils.USER_DECLARED_METHODS));
    Class<?> named =
        Proxy.isProxyClass(type) && type.getInterfaces().length > 0
            ? type.getInterfaces()[0]
            : type;
    for (Method method : methods) {
      String name = ClassUtils.getShortName(named) + "." + method.getName();
      WithDeadline own = AnnotatedElementUtils.findMergedAnnotation(method, WithDeadline.class);
      if (own != null && !canAdvise(method)) {
        throw new IllegalStateException(
            "@WithDeadline on %s would have no effect. The method must not be private, final or static."
                .formatted(name));
      }
      WithDeadline limit = own == null ? all : own;
      if (limit != null && canAdvise(method)) {
        found.put(method, new Plan(name, parse(limit.value(), name)));
      } else if (isEntryPoint(method) && (isTransactional(method) || hidesProxy(type, methods))) {
        found.put(method, new Plan(name, null));
      }
    }
    return found;
  }

  private Duration parse(String value, String method) {
    String text = environment.resolvePlaceholders(value).strip();
    IllegalArgumentException cause = null;
    try {
      Duration limit = DurationStyle.detectAndParse(text);
      if (limit.compareTo(Duration.ZERO) > 0) {
        return limit;
      }
    } catch (IllegalArgumentException e) {
      cause = e;
    }
    throw new IllegalStateException(
        "@WithDeadline on %s is \"%s\". Set it to a time such as 2s.".formatted(method, text),
        cause);
  }

  private static boolean canAdvise(Method method) {
    int modifiers = method.getModifiers();
    boolean overridable = !isFinal(modifiers) || Proxy.isProxyClass(method.getDeclaringClass());
    return overridable && !isPrivate(modifiers) && !isStatic(modifiers);
  }

  private static boolean isEntryPoint(Method method) {
    return ENTRY_POINTS.stream().anyMatch(annotations(method)::isPresent);
  }

  private static boolean isTransactional(Method method) {
    return Stream.of(method, method.getDeclaringClass())
        .map(MethodAdvisor::annotations)
        .anyMatch(all -> all.isPresent("org.springframework.transaction.annotation.Transactional"));
  }

  private static MergedAnnotations annotations(AnnotatedElement element) {
    return MergedAnnotations.from(element, SearchStrategy.TYPE_HIERARCHY);
  }

  /**
   * A proxy is a subclass whose own fields are empty. So other classes must reach the bean only
   * through methods that it can override, and Spring must call no private one, such as a listener.
   */
  private boolean hidesProxy(Class<?> type, List<Method> methods) {
    return environment.getProperty("spring.aop.proxy-target-class", Boolean.class, true)
        && environment.getProperty("spring.aop.auto", Boolean.class, true)
        && !isFinal(type.getModifiers())
        && !type.isSealed()
        && type.getEnclosingClass() == null
        && Stream.of(type.getDeclaredConstructors()).anyMatch(c -> !isPrivate(c.getModifiers()))
        && Stream.<Class<?>>iterate(type, Objects::nonNull, Class::getSuperclass)
            .flatMap(declaring -> Stream.of(declaring.getDeclaredFields()))
            .allMatch(field -> isPrivate(field.getModifiers()) || isStatic(field.getModifiers()))
        && methods.stream()
            .filter(method -> !canAdvise(method) && !isStatic(method.getModifiers()))
            .allMatch(m -> isPrivate(m.getModifiers()) && m.getAnnotations().length == 0);
  }
}
