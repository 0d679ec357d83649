package dev.cistern.junit;

import java.lang.reflect.Method;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.DynamicTestInvocationContext;
import org.junit.jupiter.api.extension.ExtensionConfigurationException;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ExtensionContext.Namespace;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;

/**
 * The extension behind {@link FailOnLeak}. With {@code
 * junit.jupiter.extensions.autodetection.enabled=true} it applies to every test.
 *
 * <p>A test is checked after its {@code @AfterEach} methods and every other extension have run.
 * What {@code @BeforeAll} and {@code @AfterAll} methods borrow is checked at the end of the class.
 * An open lease has {@code cistern.leaks.graceMillis} (a JUnit configuration parameter, by default
 * 1000) to be closed by another thread.
 */
public final class LeakExtension implements BeforeEachCallback, InvocationInterceptor {
  private static final String GRACE = "cistern.leaks.graceMillis";
  private static final String PARALLEL = "junit.jupiter.execution.parallel.enabled";
  private static final Namespace NAMESPACE = Namespace.create(LeakExtension.class);

  /** Called by JUnit. */
  public LeakExtension() {}

  @Override
  public void beforeEach(ExtensionContext context) {
    ledger(context);
  }

  @Override
  public void interceptBeforeAllMethod(
      Invocation<@Nullable Void> invocation,
      ReflectiveInvocationContext<Method> method,
      ExtensionContext context)
      throws Throwable {
    ledger(context).claim(invocation);
  }

  @Override
  public void interceptBeforeEachMethod(
      Invocation<@Nullable Void> invocation,
      ReflectiveInvocationContext<Method> method,
      ExtensionContext context)
      throws Throwable {
    ledger(context).claim(invocation);
  }

  @Override
  public void interceptTestMethod(
      Invocation<@Nullable Void> invocation,
      ReflectiveInvocationContext<Method> method,
      ExtensionContext context)
      throws Throwable {
    ledger(context).claim(invocation);
  }

  @Override
  public void interceptTestTemplateMethod(
      Invocation<@Nullable Void> invocation,
      ReflectiveInvocationContext<Method> method,
      ExtensionContext context)
      throws Throwable {
    ledger(context).claim(invocation);
  }

  @Override
  public <T extends @Nullable Object> T interceptTestFactoryMethod(
      Invocation<T> invocation,
      ReflectiveInvocationContext<Method> method,
      ExtensionContext context)
      throws Throwable {
    return ledger(context).claim(invocation);
  }

  @Override
  public void interceptDynamicTest(
      Invocation<@Nullable Void> invocation,
      DynamicTestInvocationContext test,
      ExtensionContext context)
      throws Throwable {
    try (Ledger ledger = open(context)) {
      ledger.claim(invocation);
    }
  }

  @Override
  public void interceptAfterEachMethod(
      Invocation<@Nullable Void> invocation,
      ReflectiveInvocationContext<Method> method,
      ExtensionContext context)
      throws Throwable {
    ledger(context).claim(invocation);
  }

  @Override
  public void interceptAfterAllMethod(
      Invocation<@Nullable Void> invocation,
      ReflectiveInvocationContext<Method> method,
      ExtensionContext context)
      throws Throwable {
    ledger(context).claim(invocation);
  }

  /**
   * The store closes the ledger, which is the check. Unlike an after-each callback, that comes
   * after all other extensions, such as the one that ends Spring's test transaction.
   */
  private static Ledger ledger(ExtensionContext context) {
    ExtensionContext.Store store = context.getStore(NAMESPACE);
    Ledger ledger = store.get(context.getUniqueId(), Ledger.class);
    if (ledger == null) {
      ledger = open(context);
      store.put(context.getUniqueId(), ledger);
    }
    return ledger;
  }

  private static Ledger open(ExtensionContext context) {
    boolean parallel =
        context
            .getConfigurationParameter(PARALLEL)
            .map(value -> Boolean.parseBoolean(value.strip()))
            .orElse(false);
    String grace = context.getConfigurationParameter(GRACE).orElse("1000").strip();
    if (!grace.matches("\\d{1,9}")) {
      throw new ExtensionConfigurationException(
          "%s is \"%s\". Give a whole number of milliseconds, such as 1000."
              .formatted(GRACE, grace));
    }
    return Ledger.open(
        context.getTestMethod().orElse(null), parallel, Duration.ofMillis(Long.parseLong(grace)));
  }
}
