package dev.cistern;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.cistern.internal.access.PoolAccess;
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What pools cost the JVM around them, each measured in a JVM of its own. */
class FootprintTest {
  private static volatile Object[] hog;

  @ParameterizedTest
  @ValueSource(
      strings = {
        "threadsEndWithTheLastPool",
        "idlePoolsAreSmall",
        "waitingFuturesAreSmallAndTakeNoThread",
        "threadsPinNoClassLoader",
        "noBorrowerStartsAWorker",
        "anUnclosedPoolIsCollected",
        "aBulkheadCostsWhatItUses",
        "aThousandDeadlinesEndTogether"
      })
  void holdsInAFreshJvm(String check) throws Exception {
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    Process process =
        new ProcessBuilder(
                java,
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                check.contains("FullHeap") ? "-Xmx8m" : "-Xmx256m",
                "-cp",
                System.getProperty("java.class.path"),
                getClass().getName(),
                check)
            .redirectErrorStream(true)
            .start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.waitFor()).as(output).isZero();
  }

  @Tag("wide")
  @RepeatedTest(5)
  void survivesAFullHeap() throws Exception {
    holdsInAFreshJvm("deadlinesAndPoolsSurviveAFullHeap");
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

  /** A thread that starts another waits for it, and no deadline can end that wait. */
  static void noBorrowerStartsAWorker() throws Exception {
    Path file = Files.createTempFile("cistern-threads-", ".jfr");
    try (Recording recording = new Recording()) {
      recording.enable("jdk.ThreadStart");
      recording.start();
      try (Pool<Object> pool = Pool.builder(Object::new).build()) {
        pool.use(first -> pool.use(second -> second));
      }
      recording.dump(file);
      assertThat(RecordingFile.readAllEvents(file))
          .filteredOn(event -> event.getEventType().getName().equals("jdk.ThreadStart"))
          .filteredOn(start -> start.getThread("thread").getJavaName().startsWith("cistern-worker"))
          .extracting(start -> start.getThread("parentThread").getJavaName())
          .isNotEmpty()
          .allMatch(parent -> parent.startsWith("cistern-"));
    } finally {
      Files.delete(file);
    }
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
    await()
        .untilAsserted(
            () -> assertThat(cisternThreads()).isSubsetOf("cistern-timer", "cistern-starter"));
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
    await()
        .untilAsserted(
            () -> assertThat(cisternThreads()).isSubsetOf("cistern-timer", "cistern-starter"));

    pool.close();
    await().until(() -> futures.stream().allMatch(CompletableFuture::isCompletedExceptionally));
    // On a busy machine, workers that get no processor pass for blocked, and others join them.
    assertThat(ManagementFactory.getThreadMXBean().getPeakThreadCount()).isLessThan(1000);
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

  static void aBulkheadCostsWhatItUses() throws Exception {
    Bulkhead.builder().build().call(() -> "classes are loaded");
    long before = usedHeap();
    try (Bulkhead bulkhead =
        Bulkhead.builder().maxConcurrent(100_000).maxWaiters(0).maxWait(Duration.ZERO).build()) {
      assertThat(nest(bulkhead, 100))
          .extracting(PoolStats::inUse, PoolStats::idle)
          .containsExactly(100, 99_900);
      assertThat(usedHeap() - before).isLessThan(2_000_000);
    }
    assertThat(ManagementFactory.getThreadMXBean().getTotalStartedThreadCount()).isLessThan(150);
  }

  static void aThousandDeadlinesEndTogether() throws Exception {
    List<Long> millis = new ArrayList<>();
    while (millis.size() < 3) {
      millis.add(millisToEndAThousand(32)); // As many as a data source lets hang.
      await().until(() -> cisternThreads().size() < 5);
    }

    assertThat(millis.stream().sorted().toList().get(1)).as("median of %s", millis).isLessThan(500);

    // These need a thread each, so their time is the operating system's. They must all end.
    millisToEndAThousand(1000);
  }

  /** Each starts a second timer that frees its caller, and the first few a cancel that hangs. */
  private static long millisToEndAThousand(int hanging) throws InterruptedException {
    CompletableFuture<Void> cancelled = new CompletableFuture<>();
    CountDownLatch freed = new CountDownLatch(1000);
    long due = System.nanoTime() + ofMillis(100).toNanos();
    Deadline deadline = Deadline.after(ofMillis(100));
    for (int i = 0; i < 1000; i++) {
      boolean hangs = i < hanging;
      deadline.onExpiry(
          () -> {
            Deadline.after(ofMillis(100)).onExpiry(freed::countDown);
            if (hangs) {
              cancelled.join();
            }
          });
    }
    assertThat(freed.await(30, TimeUnit.SECONDS)).isTrue();
    long late = System.nanoTime() - due;
    cancelled.complete(null);
    return late / 1_000_000;
  }

  static void deadlinesAndPoolsSurviveAFullHeap() throws Exception {
    Pool<Object> pool =
        Pool.builder(new Checked())
            .maxSize(3)
            .maxWait(ofMillis(20))
            .createTimeout(ofSeconds(1))
            .validationTimeout(ofSeconds(1))
            .validateAfterIdle(ofMillis(1))
            .build();
    AtomicBoolean stop = new AtomicBoolean();
    List<Thread> borrowers = new ArrayList<>();
    for (int i = 0; i < 5; i++) {
      borrowers.add(new Thread(() -> borrowUntil(pool, stop)));
      borrowers.get(i).setDaemon(true);
      borrowers.get(i).start();
    }
    // A class whose initialiser meets a full heap is lost to any program, so all run once before.
    await().until(() -> pool.stats().destroyed() > 20 && pool.stats().timeouts() > 20);
    Thread.sleep(1);
    CountDownLatch fired = new CountDownLatch(20);
    for (int i = 0; i < 20; i++) {
      Deadline.after(ofMillis(100L * i)).onExpiry(fired::countDown);
    }
    for (long start = System.nanoTime(); System.nanoTime() - start < 2_000_000_000L; ) {
      fillTheHeapBriefly();
    }
    stop.set(true);
    for (Thread borrower : borrowers) {
      borrower.join();
    }

    assertThat(fired.await(10, TimeUnit.SECONDS)).as("every deadline fired").isTrue();
    await().untilAsserted(() -> assertThat(pool.holders()).isEmpty());
    for (int i = 0; i < 3; i++) {
      assertThat(pool.tryBorrow(ofSeconds(10))).as("place %d of %s", i, pool).isPresent();
    }
    await().untilAsserted(() -> assertThat(pool.stats().abandoned()).isZero());
  }

  private static final class Checked implements Lifecycle<Object> {
    @Override
    public Object create() {
      return new Object();
    }

    @Override
    public boolean validate(Object resource) {
      return true;
    }
  }

  private static void borrowUntil(Pool<Object> pool, AtomicBoolean stop) {
    for (int i = 0; !stop.get(); i++) {
      try (Lease<Object> lease = pool.borrow(ofMillis(i % 3))) {
        Thread.sleep(i % 2);
        if (i % 5 == 0) {
          lease.discard();
        } else if (i % 5 == 1) {
          PoolAccess.recycle(lease, () -> true);
        }
      } catch (Throwable expected) {
        // A timeout, or the full heap.
      }
    }
  }

  private static void fillTheHeapBriefly() throws InterruptedException {

    for (int size = 1 << 16; size > 0; size /= 16) {
      try {
        while (true) {
          Object[] more = new Object[size];
          more[0] = hog;
          hog = more;
        }
      } catch (OutOfMemoryError full) {
        // Smaller ones may still fit.
      }
    }
    Thread.sleep(30);
    hog = null;
  }

  private static PoolStats nest(Bulkhead bulkhead, int depth) throws Exception {
    return depth == 0 ? bulkhead.stats() : bulkhead.call(() -> nest(bulkhead, depth - 1));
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
