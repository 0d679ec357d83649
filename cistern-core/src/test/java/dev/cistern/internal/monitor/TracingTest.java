package dev.cistern.internal.monitor;

import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.BorrowTraces;
import dev.cistern.Registration;
import dev.cistern.internal.util.Scheduler;
import java.util.Arrays;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TracingTest {
  /** A clock on which each capture takes 10 microseconds. */
  private static final class CostlyClock implements Scheduler {
    long now;

    @Override
    public long nanoTime() {
      return now + 10_000;
    }

    @Override
    public Registration schedule(long delay, Runnable task) {
      throw new UnsupportedOperationException();
    }

    @Override
    public void execute(Runnable task) {
      throw new UnsupportedOperationException();
    }

    @Override
    public void park(long nanos) {
      throw new UnsupportedOperationException();
    }

    @Override
    public Registration retain() {
      throw new UnsupportedOperationException();
    }
  }

  private final CostlyClock clock = new CostlyClock();
  private final TraceSampler tracer = new TraceSampler(clock);

  private int traced(BorrowTraces mode, int perSecond, int seconds) {
    int traced = 0;
    for (int i = 0; i < perSecond * seconds; i++) {
      clock.now += 1_000_000_000L / perSecond;
      traced += tracer.trace(mode, this, clock.now) == null ? 0 : 1;
    }
    return traced;
  }

  @Test
  void anOrdinaryPaceIsTracedInFull() {
    assertThat(traced(BorrowTraces.SAMPLED, 160, 20)).isEqualTo(3200);
    assertThat(traced(BorrowTraces.NEVER, 300, 1)).isZero();
  }

  @Test
  void aHotLoopSpendsUnderHalfAPercentOfACore() {
    traced(BorrowTraces.SAMPLED, 10_000, 1);
    assertThat(traced(BorrowTraces.SAMPLED, 10_000, 10)).isBetween(1500, 2000);
    assertThat(traced(BorrowTraces.ALWAYS, 2000, 1)).isEqualTo(2000);
  }

  @Test
  void fullCaptureLastsAWhile() {
    tracer.captureAll(clock.now);
    assertThat(traced(BorrowTraces.SAMPLED, 5000, 1)).isEqualTo(5000);
    clock.now += ofMinutes(2).toNanos();
    assertThat(traced(BorrowTraces.SAMPLED, 5000, 1)).isLessThan(3000);
  }

  @ParameterizedTest
  @CsvSource({
    "com.shop.OrderDao, true",
    "dev.cistern.examples.Orders, true",
    "dev.cistern.jdbc.LeakTest$1, true",
    "dev.cistern.Pool, false",
    "dev.cistern.jdbc.CisternDataSource, false",
    "org.springframework.jdbc.core.JdbcTemplate, false",
    "org.hibernate.internal.SessionImpl, false",
    "com.shop.OrderService$$SpringCGLIB$$0, false",
    "jdk.proxy2.$Proxy97, false"
  })
  void theCallSiteIsTheApplicationsFrame(String className, boolean application) {
    assertThat(StackFrames.isApplication(className)).isEqualTo(application);
  }

  @ParameterizedTest
  @CsvSource({
    "com.shop.Orders$$SpringCGLIB$$0 jdk.internal.reflect.DirectMethodHandleAccessor com.shop.AuthFilter, Orders.m",
    "com.shop.Jobs$$EnhancerBySpringCGLIB$$7f3a java.lang.reflect.Method java.lang.Thread, Jobs.m",
    "com.shop.Orders$$SpringCGLIB$$0 com.shop.Checkout, Checkout.m(A.java:1)",
    "com.shop.OrderDao com.shop.Orders$$SpringCGLIB$$0 java.lang.reflect.Method, OrderDao.m(A.java:1)",
    "org.springframework.Repo$$SpringCGLIB$$0 org.apache.catalina.Valve com.shop.Main, Main.m(A.java:1)"
  })
  void aTransactionalEntryPointIsItsOwnCallSite(String callers, String site) {
    Throwable capture = new Throwable();
    capture.setStackTrace(
        Arrays.stream(
                ("org.springframework.transaction.TransactionInterceptor " + callers).split(" "))
            .map(type -> new StackTraceElement(type, "m", "A.java", 1))
            .toArray(StackTraceElement[]::new));

    assertThat(CallSites.callerIn(capture).map(StackFrames::format)).contains(site);
  }
}
