package dev.cistern.spring;

import dev.cistern.spring.internal.work.MethodAdvisor;
import dev.cistern.spring.internal.work.TransactionBegin;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Role;
import org.springframework.core.env.Environment;
import org.springframework.transaction.TransactionExecutionListener;

/** Deadlines and operations for scheduled, asynchronous, listener and transactional methods. */
@AutoConfiguration
public final class CisternWorkAutoConfiguration {
  CisternWorkAutoConfiguration() {}

  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static MethodAdvisor cisternMethodAdvisor(Environment environment) {
    return new MethodAdvisor(environment);
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(TransactionExecutionListener.class)
  static class Transactions {
    @Bean
    SmartInitializingSingleton cisternTransactionBegin(ListableBeanFactory beans) {
      return () -> TransactionBegin.install(beans);
    }
  }
}
