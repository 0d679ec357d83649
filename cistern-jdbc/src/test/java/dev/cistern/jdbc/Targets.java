package dev.cistern.jdbc;

import java.util.Arrays;
import java.util.stream.Stream;

/** The targets of {@link OnAll} and {@link OnServers}. */
final class Targets {
  private Targets() {}

  static Stream<Target> all() {
    return Arrays.stream(Target.values())
        .filter(target -> !target.isWide() || Boolean.getBoolean("cistern.wide"));
  }

  static Stream<Target> servers() {
    return all().filter(Target::isServer);
  }
}
