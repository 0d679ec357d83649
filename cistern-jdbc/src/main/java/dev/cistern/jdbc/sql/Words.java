package dev.cistern.jdbc.sql;

import java.util.Arrays;
import java.util.Set;

/** Spells long sets of words compactly. */
final class Words {
  private Words() {}

  static Set<String> of(String text) {
    return Set.copyOf(Arrays.asList(text.strip().split("\\s+")));
  }
}
