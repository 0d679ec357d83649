package dev.cistern;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.PoolUnavailableException.Reason;
import dev.cistern.Simulation.Requests;
import dev.cistern.internal.util.Nanos;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.function.DoubleSupplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Admission and fair shares. Five resources held for 50 ms serve 100 requests a second. */
class OverloadTest {
  private final Simulation world = new Simulation();
  private final Pool<Object> five = world.pool(5).build();

  private DoubleSupplier work(String kind) {
    Random random = world.random;
    return switch (kind) {
      case "even" -> () -> 49 + 2 * random.nextDouble();
      case "uneven" -> () -> 10 + 80 * random.nextDouble();
      case "exponential" -> () -> 50 * random.nextExponential();
      default -> () -> random.nextInt(10) == 0 ? 230 : 30;
    };
  }

  private Requests requests(DoubleSupplier work) {
    return world.new Requests(five, "", 500, work);
  }

  @ParameterizedTest
  @ValueSource(strings = {"even", "uneven", "exponential", "one in ten is slow"})
  void anOverloadedPoolGoesOnAnsweringInTimeAndCutsLittleWork(String kind) {
    for (int load : new int[] {120, 200, 500}) {
      Requests requests = world.new Requests(world.pool(5).build(), "", 500, work(kind));
      requests.openLoop(load, 12);
      world.run(13_000);

      assertThat(requests.latencies.size() / 12)
          .as("answers a second at %d", load)
          .isGreaterThan(90);
      assertThat(requests.cut).as("holds cut at %d", load).isLessThan(30);
      assertThat(requests.refusedAtOnce).isGreaterThan((requests.refused + requests.timedOut) / 3);
    }
  }

  @Test
  void manyRareOperationsAreProtectedLikeOne() {
    for (boolean fair : new boolean[] {false, true}) {
      Pool<Object> pool = world.pool(5).fairShares(fair).build();
      List<Requests> routes =
          IntStream.range(0, 100)
              .mapToObj(i -> world.new Requests(pool, "route " + i, 500, work("uneven")))
              .toList();
      routes.forEach(route -> route.openLoop(3, 10));
      world.run(11_000);

      assertThat(routes.stream().mapToInt(route -> route.latencies.size()).sum())
          .isGreaterThan(900);
      assertThat(routes.stream().mapToInt(route -> route.cut).sum()).isLessThan(30);
    }
  }

  @ParameterizedTest
  @CsvSource({"even, 45", "uneven, 40"})
  void aBurstThatFitsIsServedWhole(String kind, int burst) {
    Requests requests = requests(work(kind));
    requests.openLoop(40, 2);
    world.run(2200);
    int before = requests.latencies.size();
    IntStream.range(0, burst).forEach(i -> requests.send(() -> {}));
    world.run(1000);

    assertThat(requests.latencies).hasSize(before + burst);
  }

  @ParameterizedTest
  @ValueSource(strings = {"even", "uneven", "exponential"})
  void closedLoopClientsAreNotRefused(String kind) {
    Requests requests = requests(work(kind));
    IntStream.range(0, 25).forEach(i -> requests.closedLoop());
    world.run(20_000);

    assertThat(requests.refused).isZero();
    assertThat(requests.perSecond(0, 20)).isGreaterThan(95);
  }

  @ParameterizedTest
  @CsvSource({"75, 1", "75, 10", "200, 1", "200, 10"})
  void answersAreNormalTwoSecondsAfterAStall(int load, int stall) {
    long end = 3000 + 1000L * stall;
    Requests requests =
        requests(() -> 50 + (world.millis() < 3000 ? 0 : Math.max(0, end - world.millis())));
    requests.openLoop(load, stall + 10);
    world.run(end + 2000);
    int refused = requests.refused;
    world.run(5000);

    assertThat(requests.perSecond(stall + 4, stall + 6)).isGreaterThan(0.8 * Math.min(load, 100));
    assertThat(load > 100 || requests.refused == refused).as("refusals have ended").isTrue();
  }

  @Test
  void theEstimateFollowsWorkThatTurnsSlowerThanItWasAllowed() {
    Requests requests = requests(() -> world.millis() < 3000 ? 20 : 200);
    requests.openLoop(400, 8);
    world.run(8000);

    assertThat(requests.perSecond(4, 8)).isGreaterThan(0.85 * 25);
  }

  @Test
  void aRefusalSaysWhyAndOnlyADeadlineBringsOne() {
    Requests requests = requests(() -> 50);
    IntStream.range(0, 25).forEach(i -> requests.closedLoop());
    world.run(1010);

    var refused = Deadline.after(200 * Nanos.MILLI, world).call(five::borrowAsync);
    var patient = five.borrowAsync(ofMillis(200));
    assertThatThrownBy(() -> refused.getNow(null))
        .cause()
        .isInstanceOf(DeadlineExceededException.class)
        .hasMessageContainingAll(
            "is overloaded: 200 ms is too little", "held for about 50 ms", "5 of 5 in use");
    assertThat(patient).isNotDone();
    assertThat(five.stats().timeouts(Reason.OVERLOADED)).isOne();
  }

  @ParameterizedTest
  @ValueSource(longs = {1500, 2000, 5000})
  void fairSharesKeepSlowWorkFromCrowdingOutFast(long deadline) {
    Pool<Object> pool = world.pool(10).fairShares(true).build();
    Requests slow = world.new Requests(pool, "report", deadline, () -> 1000);
    Requests fast = world.new Requests(pool, "", deadline, () -> 5);
    slow.openLoop(15, 30);
    fast.openLoop(52, 30);
    world.run(30_000);

    assertThat(fast.refused + fast.timedOut + fast.cut).isZero();
    assertThat(fast.p99()).isLessThan(100);
    assertThat(slow.perSecond(5, 30)).isGreaterThan(8);
  }

  @Test
  void anOperationThatIsAloneHasTheWholePoolAndEqualOnesHalfEach() {
    Pool<Object> pool = world.pool(10).build();
    Requests many = world.new Requests(pool, "many", 60_000, () -> 100);
    Requests few = world.new Requests(pool, "few", 60_000, () -> 100);
    IntStream.range(0, 100).forEach(i -> many.closedLoop());
    world.run(500);
    pool.reconfigure(builder -> builder.fairShares(true));
    world.run(2500);
    IntStream.range(0, 10).forEach(i -> few.closedLoop());
    world.run(4000);

    assertThat(many.perSecond(1, 3)).isEqualTo(100);
    assertThat(many.perSecond(4, 7)).isEqualTo(50);
    assertThat(few.perSecond(4, 7)).isEqualTo(50);
  }

  @Test
  void theReserveIsLentAgainOnceTheOtherOperationHasGoneQuiet() {
    Pool<Object> pool = world.pool(10).fairShares(true).build();
    Requests busy = world.new Requests(pool, "busy", 60_000, () -> 100);
    world.new Requests(pool, "once", 1000, () -> 1).send(() -> {});
    IntStream.range(0, 20).forEach(i -> busy.closedLoop());
    world.run(15_000);

    assertThat(busy.perSecond(1, 9)).isEqualTo(90);
    assertThat(busy.perSecond(11, 15)).isEqualTo(100);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "report"})
  void oneHoldThatOverranWithNobodyWaitingCostsALaterBurstNothing(String name) {
    Requests quick = requests(() -> 2);
    quick.openLoop(10, 2);
    world.new Requests(five, name, 2000, () -> 9000).send(() -> {});
    world.run(2100);
    IntStream.range(0, 60).forEach(i -> quick.send(() -> {}));
    world.run(1000);

    assertThat(quick.refused).isZero();
  }

  @Test
  void aNewOperationIsNotRefusedByTheHoldsOfAnother() {
    Requests reports = world.new Requests(five, "report", 5000, () -> 600);
    IntStream.range(0, 10).forEach(i -> reports.send(() -> {}));
    world.run(1300);
    Requests lookups = world.new Requests(five, "lookup", 500, () -> 2);
    IntStream.range(0, 40).forEach(i -> lookups.send(() -> {}));
    world.run(1000);

    assertThat(lookups.latencies).hasSize(40);
  }

  @Test
  void aThreadThatHoldsOneResourceGetsTheReserveForItsSecond() throws Exception {
    try (Pool<Object> pool = Pool.builder(Object::new).maxSize(2).fairShares(true).build()) {
      Operation.named("ping").call(() -> pool.use(resource -> resource));
      try (Lease<Object> first = pool.borrow();
          Lease<Object> second = pool.borrow(Duration.ofSeconds(2))) {
        assertThat(second.get()).isNotSameAs(first.get());
      }
    }
  }
}
