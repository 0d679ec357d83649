package dev.cistern.benchmarks.service;

import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RestController;

/** The service. It does not know which pool it runs on. */
@SpringBootApplication(proxyBeanMethods = false)
@RestController
class Application {
  private final Accounts accounts;

  Application(Accounts accounts) {
    this.accounts = accounts;
  }

  @GetMapping("/{work}")
  String serve(@PathVariable("work") Work work) throws InterruptedException {
    int written = work.transaction.applyAsInt(accounts);
    if (work.waits()) {
      Thread.sleep(work.waitMillis);
    }
    return Integer.toString(written);
  }
}
