package dev.cistern;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.Things.Thing;
import dev.cistern.internal.access.PoolAccess;
import dev.cistern.internal.monitor.PoolGroup;
import dev.cistern.internal.state.PoolConfig.Terms;
import dev.cistern.internal.util.LikelyCause;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

/** What the JDBC and HTTP layers can ask of a pool. */
class PoolAccessTest extends FakeClockTest {
  private boolean hangAndPass() {
    hang();
    return true;
  }

  @Test
  void aRecycledResourceIsNotHeldAndAWaiterWaitsForIt() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(5));
    Lease<Thing> lease = hold(pool);
    Thing thing = lease.get();
    assertThat(PoolAccess.holderOf(lease).id()).isEqualTo(pool.holders().get(0).id());

    PoolAccess.recycle(lease, this::hangAndPass);
    var waiter = borrowLater(pool);
    advanceMillis(200);

    assertThat(PoolAccess.holderOf(lease)).isNull();
    assertThat(pool.holders()).isEmpty();
    assertThat(pool.stats().inUse()).isZero();
    assertThat(waiter).isNotDone();
    releaseHangs();
    assertThat(resultOf(waiter).get()).isSameAs(thing);
    assertThat(things.made).hasSize(1);
    assertThat(thing.resets).hasValue(0);
  }

  @Test
  void aRecycleThatFailsOrStallsCostsOnlyItsOwnResource() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(4).validateAfterIdle(FOREVER));
    List<Lease<Thing>> leases = hold(pool, 4);
    Thing bystander = leases.get(3).get();
    leases.get(3).close();

    PoolAccess.recycle(leases.get(0), () -> false);
    PoolAccess.recycle(
        leases.get(1),
        () -> {
          throw new IOException("reset failed");
        });
    PoolAccess.recycle(leases.get(2), this::hangAndPass);
    advanceMillis(5000);

    assertThat(things.made.get(2).aborted).isTrue();
    assertCapacity(pool, 4);
    releaseHangs();
    assertThat(things.made.subList(0, 4))
        .extracting(thing -> thing.destructions.get())
        .containsExactly(1, 1, 1, 0);
    assertThat(bystander.validations).hasValue(0);
  }

  @Test
  void recycledResourcesYieldToASmallerSize() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(2));
    List<Lease<Thing>> leases = hold(pool, 2);
    var waiter = borrowLater(pool);
    pool.resize(1);

    PoolAccess.recycle(leases.get(0), () -> true);
    advanceMillis(10);

    assertThat(waiter).isNotDone();
    assertThat(things.alive()).isEqualTo(1);
  }

  @Test
  void anUnreachableServerShowsWhileEverythingIsLent() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(1));
    hold(pool).get().busy = true;
    IOException cause = new IOException("no answer to a ping");

    PoolAccess.unreachable(pool, cause);
    PoolUnavailableException timeout = timeOut(pool, 100);

    assertThat(pool.stats().failing()).isTrue();
    assertThat(timeout).hasMessageContaining("Likely an unreachable server").hasCause(cause);
    assertThat(PoolAccess.likelyCause(new IOException(timeout))).isEqualTo(LikelyCause.UNREACHABLE);

    PoolAccess.reachable(pool);

    assertThat(pool.stats().failing()).isFalse();
    assertThat(PoolAccess.likelyCause(timeOut(pool, 100))).isEqualTo(LikelyCause.SLOW_WORK);
  }

  @Test
  void aBudgetsReserveGoesOnlyToPoolsThatHoldFew() throws Exception {
    Budget budget = PoolAccess.budget(6, 2);
    Pool<Thing> greedy = start(builder().maxSize(6).budget(budget));
    Pool<Thing> modest = start(builder().maxSize(6).budget(budget));
    hold(greedy, 4);

    var fifth = borrowLater(greedy);
    advanceMillis(100);

    assertThat(fifth).isNotDone();
    resultOf(borrowLater(modest));
  }

  @Test
  void aGroupDropsTheListenersOfAPoolThatHasClosed() throws Exception {
    PoolGroup group = new PoolGroup(clock);
    List<String> heard = new CopyOnWriteArrayList<>();
    PoolListener listener =
        new PoolListener() {
          @Override
          public void onCreate(Created event) {
            heard.add("created");
          }

          @Override
          public void onDestroy(Destroyed event) {
            heard.add("destroyed");
          }
        };
    Pool<Thing> closed = start(builder().layer(group, Terms.POOL).minIdle(1).listener(listener));
    closed.addListener(listener);
    closed.close();
    start(builder().layer(group, Terms.POOL).minIdle(1));

    assertThat(heard).containsExactly("created", "destroyed", "destroyed");
  }

  @Test
  void aWaiterTakesAnIdleResourceRatherThanWaitForARecycle() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(2));
    List<Lease<Thing>> leases = hold(pool, 2);
    Thing idle = leases.get(1).get();
    leases.get(1).close();
    advanceMillis(5000);

    PoolAccess.recycle(leases.get(0), this::hangAndPass);

    assertThat(resultOf(borrowLater(pool)).get()).isSameAs(idle);
    releaseHangs();
  }
}
