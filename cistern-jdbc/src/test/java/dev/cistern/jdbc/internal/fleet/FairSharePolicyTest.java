package dev.cistern.jdbc.internal.fleet;

import static java.util.concurrent.TimeUnit.SECONDS;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class FairSharePolicyTest {
  private static final long SECOND = SECONDS.toNanos(1);

  private final FairSharePolicy rules = new FairSharePolicy(85, 0);

  @Test
  void theLockKeyOfANameNeverChanges() {
    assertThat(FleetKey.of("orders").value()).isEqualTo(0x6346be87);
  }

  @Test
  void growsForWaitersButLeavesTheReserve() {
    rules.observe(census(85, 10, List.of(20)), 0);
    assertThat(rules.growth(9, 0, 0)).isEqualTo(4);
    assertThat(rules.growth(1, 9, 0)).isEqualTo(1);
    rules.observe(census(85, 39, List.of(39)), 0);
    assertThat(rules.growth(9, 0, 0)).as("while the other catches up").isEqualTo(1);
    assertThat(rules.growth(9, 0, SECOND)).isEqualTo(2);
    rules.observe(census(85, 40, List.of(40)), 0);
    assertThat(rules.growth(9, 0, 0)).isZero();
  }

  @Test
  void aPoorPoolTakesFromTheReserveAndTheRichRefillIt() {
    rules.observe(census(85, 10, List.of(35, 35)), 0);
    assertThat(rules.growth(9, 0, 0)).isEqualTo(1);
    rules.observe(census(85, 13, List.of(35, 35)), 0);
    assertThat(rules.growth(9, 0, 0)).isZero();
    rules.observe(census(85, 35, List.of(13, 35)), 0);
    assertThat(rules.cap(0)).isEqualTo(33);
  }

  @Test
  void whilePoolsArriveInNumbersRoomIsMadeAheadOfThem() {
    rules.observe(census(85, 40, List.of(40)), 0);
    rules.observe(census(85, 40, List.of(40, 1)), SECOND);
    assertThat(rules.cap(SECOND)).isEqualTo(39);
    rules.observe(census(85, 39, List.of(39, 1, 1)), SECOND + 1);
    assertThat(rules.cap(SECOND + 1)).isEqualTo(34);
    rules.observe(census(85, 34, List.of(34, 1, 1)), 2 * SECOND);
    assertThat(rules.growth(9, 0, 2 * SECOND)).isEqualTo(4);
  }

  @Test
  void aNewcomerToAFullFleetLeavesTheRoomToThoseBehindIt() {
    rules.observe(census(85, 1, List.of(36, 36)), 0);
    assertThat(rules.growth(9, 0, 0)).isZero();
    rules.observe(census(85, 1, List.of(36, 36)), SECOND);
    assertThat(rules.growth(9, 0, SECOND)).isEqualTo(4);
  }

  @Test
  void sparesAreNotReopenedSoonAfterTheyWereGivenUp() {
    rules.observe(census(85, 20, List.of(60)), 0);
    rules.observe(census(85, 1, List.of(60)), SECOND);
    assertThat(rules.growth(0, 19, SECOND)).isZero();
    assertThat(rules.growth(0, 19, 11 * SECOND)).isEqualTo(4);
  }

  @Test
  void othersGiveWayInPlaceOfAPoolThatDoesNot() {
    PermitCounts stuck = census(85, 12, List.of(60, 12));
    rules.observe(stuck, 0);
    assertThat(rules.cap(0)).isEqualTo(56);
    rules.observe(stuck, 2 * SECOND);
    assertThat(rules.cap(2 * SECOND)).isEqualTo(10);
  }

  @Test
  void theLastConnectionIsGivenUpOnlyWhenNobodyHasMoreAndNoneIsFree() {
    rules.observe(census(85, 1, Collections.nCopies(84, 1)), 0);
    assertThat(rules.turnIsOver(SECOND / 2, 0)).isFalse();
    assertThat(rules.turnIsOver(SECOND, 0)).isTrue();
    rules.observe(census(85, 1, Collections.nCopies(83, 1)), 0);
    assertThat(rules.turnIsOver(SECOND, 0)).isFalse();
    rules.observe(census(85, 1, List.of(42, 42)), 0);
    assertThat(rules.turnIsOver(SECOND, 0)).isFalse();
  }

  @Test
  void busyPoolsSettleAtEqualSharesFromAnyStart() {
    Random random = new Random(7);
    for (int trial = 0; trial < 200; trial++) {
      int budget = 4 + random.nextInt(120);
      int pools = 2 + random.nextInt(Math.min(12, budget / 2 - 1));
      List<Integer> held = new ArrayList<>(Collections.nCopies(pools, 1));
      held.set(0, 1 + random.nextInt(budget - pools + 1));
      List<Integer> before = List.of();
      for (int round = 0; round < 300; round++) {
        before = List.copyOf(held);
        IntStream.range(0, pools).forEach(pool -> act(budget, held, pool));
      }
      assertThat(held).as("budget %d", budget).isEqualTo(before);
      assertThat(Collections.max(held) - Collections.min(held)).isLessThanOrEqualTo(1);
      assertThat(sum(held)).isBetween(budget - 5, budget - 1);
    }
  }

  private static void act(int budget, List<Integer> held, int pool) {
    List<Integer> others = new ArrayList<>(held);
    int own = others.remove(pool);
    FairSharePolicy rules = new FairSharePolicy(budget, 0);
    rules.observe(census(budget, own, others), 0);
    rules.observe(census(budget, own, others), SECOND);
    held.set(pool, Math.min(own, rules.cap(SECOND)) + rules.growth(100, 0, SECOND));
    assertThat(sum(held)).isLessThanOrEqualTo(budget);
  }

  private static PermitCounts census(int budget, int own, List<Integer> others) {
    return new PermitCounts(
        budget - own - sum(others), IntStream.range(0, own).boxed().collect(toSet()), others);
  }

  private static int sum(List<Integer> numbers) {
    return numbers.stream().reduce(0, Integer::sum);
  }
}
