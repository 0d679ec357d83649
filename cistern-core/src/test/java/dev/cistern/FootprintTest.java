package dev.cistern;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What pools cost the JVM around them, each measured in a JVM of its own. */
class FootprintTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "threadsEndWithTheLastPool",
        "idlePoolsAreSmall",
        "waitingFuturesAreSmallAndTakeNoThread",
        "threadsPinNoClassLoader",
        "anUnclosedPoolIsCollected"
      })
  void holdsInAFreshJvm(String check) throws Exception {
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    Process process =
        new ProcessBuilder(
                java,
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-cp",
                System.getProperty("java.class.path"),
                getClass().getName(),
                check)
            .redirectErrorStream(true)
            .start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.waitFor()).as(output).isZero();
  }

  public static void main(String[] args) throws Exception {
    FootprintTest.class.getDeclaredMethod(args[0]).invoke(null);
  }

  static void threadsEndWithTheLastPool() throws Exception {
    try (Pool<Object> pool = Pool.builder(Object::new).minIdle(5).build()) {
      pool.awaitReady(ofSeconds(30));
      assertThat(cisternThreads()).isNotEmpty();
    }
    await().atMost(ofMillis(800)).until(() -> cisternThreads().isEmpty());
  }

  static void idlePoolsAreSmall() throws Exception {
    Budget budget = Budget.of(2000);
    List<Pool<Object>> pools = new ArrayList<>();
    long before = 0;
    for (int i = 0; i <= 1000; i++) {
      pools.add(Pool.builder(Object::new).budget(budget).build());
      pools.get(i).use(object -> object);
      before = i == 0 ? usedHeap() : before;
    }
    long each = (usedHeap() - before) / 1000;
    assertThat(each).isBetween(500L, 10_000L);
    await().untilAsserted(() -> assertThat(cisternThreads()).containsExactly("cistern-timer"));
    assertThat(pools).allMatch(pool -> pool.stats().idle() == 1);
  }

  @SuppressWarnings("MustBeClosedChecker")
  static void waitingFuturesAreSmallAndTakeNoThread() throws Exception {
    Pool<Object> pool = Pool.builder(Object::new).maxSize(1).maxWait(ofMinutes(10)).build();
    Lease<Object> lease = pool.borrow();
    List<CompletableFuture<?>> futures = new ArrayList<>(100_000);
    long before = usedHeap();
    while (futures.size() < 100_000) {
      futures.add(pool.borrowAsync());
    }
    assertThat((usedHeap() - before) / 100_000).isBetween(100L, 499L);
    assertThat(pool.stats().waiting()).isEqualTo(100_000);
    await().untilAsserted(() -> assertThat(cisternThreads()).containsExactly("cistern-timer"));

    pool.close();
    await().until(() -> futures.stream().allMatch(CompletableFuture::isCompletedExceptionally));
    assertThat(ManagementFactory.getThreadMXBean().getPeakThreadCount()).isLessThan(50);
    lease.close();
  }

  @SuppressWarnings("ThreadLocalUsage")
  static void threadsPinNoClassLoader() throws Exception {
    InheritableThreadLocal<ClassLoader> inherited = new InheritableThreadLocal<>();
    URLClassLoader application = new URLClassLoader(new URL[0]);
    WeakReference<ClassLoader> loader = new WeakReference<>(application);
    inherited.set(application);
    Thread.currentThread().setContextClassLoader(application);
    Registration keepsTheTimer = Deadline.after(ofMinutes(10)).onExpiry(() -> {});
    assertCreateSeesTheBuildersLoader();
    Thread.currentThread().setContextClassLoader(null);
    inherited.remove();
    application.close();
    application = null;
    awaitCollected(loader);
    assertThat(keepsTheTimer.cancel()).isTrue();
  }

  static void anUnclosedPoolIsCollected() throws Exception {
    Pool<Object> pool = Pool.builder(Object::new).build();
    WeakReference<Object> resource = new WeakReference<>(pool.use(object -> object));
    pool = null;
    awaitCollected(resource);
    assertThat(Pools.all()).isEmpty();
  }

  private static void assertCreateSeesTheBuildersLoader() throws InterruptedException {
    try (Pool<ClassLoader> pool =
        Pool.builder(() -> Thread.currentThread().getContextClassLoader()).build()) {
      assertThat(pool.<ClassLoader, RuntimeException>use(seen -> seen))
          .isSameAs(Thread.currentThread().getContextClassLoader());
    }
  }

  private static void awaitCollected(WeakReference<?> reference) {
    await().until(() -> usedHeap() > 0 && reference.refersTo(null));
  }

  private static long usedHeap() {
    System.gc();
    return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
  }

  private static List<String> cisternThreads() {
    return Thread.getAllStackTraces().keySet().stream()
        .map(Thread::getName)
        .filter(name -> name.startsWith("cistern"))
        .toList();
  }
}
