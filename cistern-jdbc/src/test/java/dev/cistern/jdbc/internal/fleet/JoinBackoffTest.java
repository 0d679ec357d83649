package dev.cistern.jdbc.internal.fleet;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.jdbc.internal.config.MutableConfig;
import dev.cistern.jdbc.internal.config.Property;
import org.junit.jupiter.api.Test;

class JoinBackoffTest {
  @Test
  void loginsThatGoUnansweredAreAStallUntilOneIsRefused() {
    MutableConfig draft = new MutableConfig();
    draft.set(Property.JDBC_URL, "jdbc:postgresql:orders");
    JoinBackoff entrance = new JoinBackoff(draft.seal(changed -> {}), 0);

    assertThat(entrance.tryEnter(SECONDS.toNanos(10))).isZero();
    assertThat(entrance.hasStalled(SECONDS.toNanos(11))).isFalse();
    assertThat(entrance.tryEnter(SECONDS.toNanos(13))).isZero();
    assertThat(entrance.hasStalled(SECONDS.toNanos(14))).isTrue();
    entrance.refused(SECONDS.toNanos(14));
    assertThat(entrance.hasStalled(SECONDS.toNanos(20))).isFalse();
  }
}
