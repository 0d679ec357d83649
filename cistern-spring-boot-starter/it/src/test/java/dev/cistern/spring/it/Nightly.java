package dev.cistern.spring.it;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import org.springframework.messaging.handler.annotation.MessageMapping;
import org.springframework.scheduling.annotation.Scheduled;

/** An ordinary bean with a job and a listener. */
class Nightly {
  /** Declared as the listener annotations of Spring's JMS, Kafka and RabbitMQ support are. */
  @MessageMapping
  @Retention(RetentionPolicy.RUNTIME)
  @interface QueueListener {}

  private volatile String exported;

  @Scheduled(fixedDelay = 50)
  void export() {
    exported = WorkTest.context();
  }

  String exported() {
    return exported;
  }

  @QueueListener
  String onMessage() {
    return WorkTest.context();
  }
}
