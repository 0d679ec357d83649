package dev.cistern.junit;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectClass;

import dev.cistern.BorrowTraces;
import dev.cistern.Lease;
import dev.cistern.Pool;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.RepetitionInfo;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.testkit.engine.EngineTestKit;
import org.junit.platform.testkit.engine.Event;

/** Runs the nested classes, which leak on purpose, in an engine of their own. */
@SuppressWarnings({"MustBeClosedChecker", "FutureReturnValueIgnored"})
class LeakExtensionTest {
  private static final String GRACE = "cistern.leaks.graceMillis";
  private static final String PARALLEL = "junit.jupiter.execution.parallel.";

  // Both outlive the nested tests, as beans of a cached Spring context do.
  private static Pool<Object> pool;
  private static ExecutorService executor;

  @BeforeEach
  void start() {
    pool = newPool();
    executor = Executors.newSingleThreadExecutor(task -> new Thread(task, "shared-worker"));
  }

  @AfterEach
  void stop() {
    executor.shutdown();
    pool.close();
  }

  private static Pool<Object> newPool() {
    return Pool.builder(Object::new)
        .name("things")
        .maxSize(50)
        .borrowTraces(BorrowTraces.NEVER)
        .build();
  }

  private static Map<String, Throwable> failures(Class<?> tests, String... settings) {
    var engine = EngineTestKit.engine("junit-jupiter").selectors(selectClass(tests));
    engine.configurationParameter(GRACE, "0");
    for (int i = 0; i < settings.length; i += 2) {
      engine.configurationParameter(settings[i], settings[i + 1]);
    }
    var results = engine.execute();
    assertThat(results.testEvents().started().count()).isPositive();
    Map<String, Throwable> failures = new HashMap<>();
    for (Event event : results.allEvents().failed().list()) {
      failures.put(
          event.getTestDescriptor().getDisplayName().replace("()", ""),
          event.getRequiredPayload(TestExecutionResult.class).getThrowable().orElseThrow());
    }
    return failures;
  }

  @FailOnLeak
  @TestMethodOrder(MethodOrderer.MethodName.class)
  @Tag("specimen")
  static class Mixed {
    @Test
    void leaks() throws Exception {
      for (int i = 0; i < 3; i++) {
        pool.borrow();
      }
      pool.borrow();
    }

    @Test
    void leaksAndFails() throws Exception {
      pool.borrow();
      throw new IllegalStateException("the real failure");
    }

    @Test
    void leaksOnAnotherThread() throws Exception {
      executor.submit(() -> pool.borrow()).get();
    }

    @Test
    void leaksThenClosesItsPool() throws Exception {
      try (Pool<Object> own = newPool()) {
        own.borrow();
      }
    }

    @Test
    void okClosing() throws Exception {
      pool.borrow().close();
      pool.borrow().discard();
    }

    @Test
    void okHoldingOnPurpose() throws Exception {
      pool.borrow().expectLongHold();
      try (Pool<Object> own = newPool()) {
        own.borrow().expectLongHold();
      }
    }

    @TestFactory
    List<DynamicTest> dynamic() {
      return List.of(
          dynamicTest("leaksDynamically", () -> pool.borrow()),
          dynamicTest("okDynamically", () -> pool.borrow().close()));
    }
  }

  @Test
  void failsExactlyTheTestsThatLeak() {
    assertThat(failures(Mixed.class))
        .containsOnlyKeys(
            "leaks",
            "leaksAndFails",
            "leaksOnAnotherThread",
            "leaksThenClosesItsPool",
            "leaksDynamically");
  }

  @Test
  void failureCountsLeasesBySiteAndCarriesTheBorrowStack() {
    Map<String, Throwable> failures = failures(Mixed.class);

    Throwable leak = failures.get("leaks");
    assertThat(leak).isInstanceOf(AssertionError.class);
    assertThat(leak.getMessage())
        .contains("left 4 leases open")
        .containsPattern("3 x from \"things\" at .*Mixed.leaks\\(LeakExtensionTest.java:\\d+\\)")
        .contains("1 x from");
    assertThat(leak.getStackTrace())
        .extracting(StackTraceElement::getMethodName)
        .containsSubsequence("borrow", "leaks");
    assertThat(leak.getSuppressed()).hasSize(1);
    assertThat(failures.get("leaksOnAnotherThread")).hasMessageContaining("\"shared-worker\"");
    assertThat(failures.get("leaksAndFails"))
        .hasMessage("the real failure")
        .hasStackTraceContaining("left 1 lease open");
  }

  @Tag("specimen")
  static class Unannotated {
    @Test
    void leaks() throws Exception {
      pool.borrow();
    }
  }

  @Test
  void autoDetectionNeedsNoAnnotation() {
    assertThat(failures(Unannotated.class)).isEmpty();
    assertThat(
            failures(Unannotated.class, "junit.jupiter.extensions.autodetection.enabled", "true"))
        .containsOnlyKeys("leaks");
  }

  @ExtendWith(Fixtures.Transaction.class)
  @FailOnLeak
  @Tag("specimen")
  static class Fixtures {
    static Lease<Object> perClass;
    static Lease<Object> transaction;
    Lease<Object> perTest;

    /** Registered first, so its callback runs last. */
    static class Transaction implements AfterEachCallback {
      @Override
      public void afterEach(ExtensionContext context) {
        transaction.close();
      }
    }

    @BeforeAll
    static void openClass() throws Exception {
      perClass = pool.borrow();
      pool.borrow();
    }

    @BeforeEach
    void open() throws Exception {
      perTest = pool.borrow();
    }

    @Test
    void ok() throws Exception {
      transaction = pool.borrow();
    }

    @AfterEach
    void close() {
      perTest.close();
    }

    @AfterAll
    static void closeClass() {
      perClass.close();
    }
  }

  @Test
  void fixturesMayCloseLateAndALeakInBeforeAllFailsTheClass() {
    Map<String, Throwable> failures = failures(Fixtures.class);

    assertThat(failures).containsOnlyKeys("LeakExtensionTest$Fixtures");
    assertThat(failures.get("LeakExtensionTest$Fixtures"))
        .hasMessageContainingAll("1 lease open", "openClass");
  }

  @FailOnLeak
  @Tag("specimen")
  static class ClosedInTheBackground {
    @Test
    void ok() throws Exception {
      CompletableFuture.delayedExecutor(100, MILLISECONDS).execute(pool.borrow()::close);
    }
  }

  @Test
  void anotherThreadMayCloseWithinTheGrace() {
    assertThat(failures(ClosedInTheBackground.class, GRACE, " 60000 ")).isEmpty();
  }

  @Test
  void badGraceNamesTheSettingAndTheFix() {
    assertThat(failures(ClosedInTheBackground.class, GRACE, "2s").get("ok"))
        .hasMessageContainingAll(GRACE, "\"2s\"", "milliseconds");
  }

  @FailOnLeak
  @Tag("specimen")
  static class Parallel {
    static final CyclicBarrier ALL = new CyclicBarrier(7);

    @BeforeEach
    @AfterEach
    void meet() throws Exception {
      ALL.await(60, SECONDS);
    }

    @Test
    void leaks() throws Exception {
      pool.borrow();
    }

    @Test
    @Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void leaksUnderATimeout() throws Exception {
      pool.borrow();
    }

    @Test
    void leaksOnTheSharedWorker() throws Exception {
      executor.submit(() -> pool.borrow()).get();
    }

    @Test
    void okOnTheSharedWorker() throws Exception {
      executor.submit(() -> pool.borrow()).get().expectLongHold();
    }

    @Test
    void ok() throws Exception {
      pool.borrow().close();
    }

    @RepeatedTest(2)
    void twins(RepetitionInfo repetition) throws Exception {
      if (repetition.getCurrentRepetition() == 1) {
        pool.borrow();
        executor.submit(() -> pool.borrow()).get();
      }
    }
  }

  @Test
  void parallelTestsAreNeverBlamedForEachOther() {
    Map<String, Throwable> failures =
        failures(
            Parallel.class,
            PARALLEL + "enabled",
            "true",
            PARALLEL + "mode.default",
            "concurrent",
            PARALLEL + "config.strategy",
            "fixed",
            PARALLEL + "config.fixed.parallelism",
            "10");

    assertThat(failures)
        .containsOnlyKeys(
            "leaks", "leaksUnderATimeout", "leaksOnTheSharedWorker", "repetition 1 of 2");
    assertThat(failures.values()).allMatch(failure -> failure.getMessage().contains("left 1 "));
  }
}
