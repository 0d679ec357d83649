package dev.cistern.spring.internal.work;

import dev.cistern.Deadline;
import dev.cistern.Operation;
import dev.cistern.Scope;
import java.lang.reflect.Method;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;
import org.springframework.transaction.interceptor.DefaultTransactionAttribute;
import org.springframework.transaction.interceptor.TransactionAttribute;
import org.springframework.transaction.interceptor.TransactionAttributeSource;
import org.springframework.transaction.interceptor.TransactionInterceptor;
import org.springframework.transaction.support.AbstractPlatformTransactionManager;

/**
 * Begins a Spring transaction, and so borrows its connection, inside a deadline of its timeout.
 * Spring enforces the timeout from then on. Work that has no name yet gets the transaction's.
 */
public final class TransactionBegin implements TransactionExecutionListener {
  /**
   * The name and timeout of the annotation that Spring has just looked up: a listener is not told.
   */
  private static final ThreadLocal<Map.Entry<String, Integer>> LOOKED_UP = new ThreadLocal<>();

  private static final ThreadLocal<Map.Entry<TransactionExecution, Scope>> ENTERED =
      new ThreadLocal<>();

  private final AbstractPlatformTransactionManager manager;

  private TransactionBegin(AbstractPlatformTransactionManager manager) {
    this.manager = manager;
  }

  public static void install(ListableBeanFactory beans) {
    for (var manager : beans.getBeanProvider(AbstractPlatformTransactionManager.class)) {
      manager.addListener(new TransactionBegin(manager));
    }
    for (var interceptor : beans.getBeanProvider(TransactionInterceptor.class)) {
      TransactionAttributeSource source = interceptor.getTransactionAttributeSource();
      if (source != null) {
        interceptor.setTransactionAttributeSource((method, type) -> lookUp(source, method, type));
      }
    }
  }

  @SuppressWarnings("NullAway") // Null means no transaction, as Spring documents.
  private static TransactionAttribute lookUp(
      TransactionAttributeSource source, Method method, @Nullable Class<?> type) {
    TransactionAttribute found = source.getTransactionAttribute(method, type);
    LOOKED_UP.set(
        found instanceof DefaultTransactionAttribute named && named.getTimeout() > 0
            ? Map.entry(String.valueOf(named.getDescriptor()), named.getTimeout())
            : null);
    return found;
  }

  @Override
  @SuppressWarnings("MustBeClosedChecker") // Spring calls afterBegin, even after a failure.
  public void beforeBegin(TransactionExecution transaction) {
    if (ENTERED.get() != null) {
      return; // A transaction inside another's begin, as when a router looks up its tenant.
    }
    String name = transaction.getTransactionName();
    Map.Entry<String, Integer> declared = LOOKED_UP.get();
    int seconds =
        declared != null && declared.getKey().equals(name)
            ? declared.getValue()
            : manager.getDefaultTimeout();
    Scope scope = new Scope();
    ENTERED.set(Map.entry(transaction, scope));
    if (seconds > 0) {
      scope.own(Deadline.after(Duration.ofSeconds(seconds)).enter());
    }
    if (!name.isBlank() && Operation.current().isEmpty()) {
      int typeStart = name.lastIndexOf('.', name.lastIndexOf('.') - 1) + 1;
      scope.own(Operation.named(name.substring(typeStart).replace('$', '.')).enter());
    }
  }

  @Override
  public void afterBegin(TransactionExecution transaction, @Nullable Throwable failure) {
    Map.Entry<TransactionExecution, Scope> begin = ENTERED.get();
    if (begin != null && begin.getKey().equals(transaction)) {
      ENTERED.remove();
      begin.getValue().close();
    }
  }
}
