package dev.cistern.jdbc.fleet;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.jdbc.config.Draft;
import dev.cistern.jdbc.config.Property;
import org.junit.jupiter.api.Test;

class EntranceTest {
  @Test
  void loginsThatGoUnansweredAreAStallUntilOneIsRefused() {
    Draft draft = new Draft();
    draft.set(Property.JDBC_URL, "jdbc:postgresql:orders");
    Entrance entrance = new Entrance(draft.seal(changed -> {}), 0);

    assertThat(entrance.tryEnter(SECONDS.toNanos(10))).isZero();
    assertThat(entrance.hasStalled(SECONDS.toNanos(11))).isFalse();
    assertThat(entrance.tryEnter(SECONDS.toNanos(13))).isZero();
    assertThat(entrance.hasStalled(SECONDS.toNanos(14))).isTrue();
    entrance.refused(SECONDS.toNanos(14));
    assertThat(entrance.hasStalled(SECONDS.toNanos(20))).isFalse();
  }
}
