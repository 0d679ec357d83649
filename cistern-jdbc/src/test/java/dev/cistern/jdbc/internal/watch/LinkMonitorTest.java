package dev.cistern.jdbc.internal.watch;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.jdbc.internal.dialect.Backend;
import dev.cistern.jdbc.internal.session.Link;
import dev.cistern.jdbc.internal.session.SqlCall;
import dev.cistern.jdbc.internal.sql.SqlSyntax;
import dev.cistern.jdbc.internal.watch.Sighting.State;
import dev.cistern.testbed.FakeScheduler;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class LinkMonitorTest implements Link, LinkMonitor.Server {
  private static final Backend BACKEND = new Backend(SqlSyntax.POSTGRESQL, 7, "server", "0");

  private final FakeScheduler clock = new FakeScheduler();
  private volatile long operation = 1;
  private volatile SqlCall<State> answer = () -> State.WORKING;
  private volatile long answers;
  private volatile boolean ended;
  private volatile boolean unreachable;
  private final AtomicInteger looks = new AtomicInteger();

  LinkMonitorTest() {
    new LinkMonitor(clock, () -> List.of(this), this).start();
  }

  @ParameterizedTest
  @EnumSource(names = {"WAITING_FOR_CLIENT", "GONE"})
  void aLinkThatDiesUnderALongQueryIsEndedInTime(State state) {
    clock.advance(Duration.ofMinutes(10));
    assertThat(ended).isFalse();
    assertThat(looks.get()).isLessThanOrEqualTo(50);
    answer = () -> state;
    clock.advance(ofSeconds(30));
    assertThat(ended).isTrue();
  }

  @Test
  void aServerThatPausesIsUnreachableAndCostsNoCall() {
    answer =
        () -> {
          throw new SQLTimeoutException();
        };
    clock.advance(ofSeconds(17));
    assertThat(unreachable).isTrue();
    answer = () -> State.WORKING;
    clock.advance(ofSeconds(60));
    assertThat(unreachable).isFalse();
    assertThat(ended).isFalse();
  }

  @Test
  void aServerThatAnswersOpenConnectionsIsNotSilent() {
    answer =
        () -> {
          answers = looks.get();
          throw new SQLTimeoutException();
        };
    clock.advance(Duration.ofMinutes(2));
    assertThat(ended || unreachable).isFalse();
  }

  @Test
  void aRefusalProvesNothing() {
    answer =
        () -> {
          throw new SQLException("too many connections", "53300");
        };
    clock.advance(Duration.ofMinutes(5));
    assertThat(ended || unreachable).isFalse();
  }

  @Test
  void aCallThatHearsSomethingIsNotAskedAbout() {
    for (int i = 0; i < 100; i++) {
      operation = 3 + 2L * i;
      clock.advance(ofSeconds(5));
    }
    assertThat(looks).hasValue(0);
  }

  @Override
  public Backend backend() {
    return BACKEND;
  }

  @Override
  public long silentIn() {
    return ended ? 0 : operation;
  }

  @Override
  public void setBlockedBy(String backends) {}

  @Override
  public void endSilentCall() {
    ended = true;
  }

  @Override
  public Map<Backend, Sighting> find(Collection<Backend> backends) throws SQLException {
    looks.incrementAndGet();
    return Map.of(BACKEND, new Sighting(answer.call(), null));
  }

  @Override
  public void setUnreachable(SQLException silence) {
    unreachable = silence != null;
  }

  @Override
  public long answers() {
    return answers;
  }

  @Override
  public void checkIdle() {}

  /** With the heap full, a worker can die before it gets to its task. */
  @Test
  void aLookThatIsLostDoesNotEndTheWatch() {
    FakeScheduler own = new FakeScheduler();
    answer = () -> State.GONE;
    new LinkMonitor(LosingScheduler.of(own), () -> List.of(this), this).start();
    own.advance(ofSeconds(60));
    assertThat(ended).isTrue();
  }
}
