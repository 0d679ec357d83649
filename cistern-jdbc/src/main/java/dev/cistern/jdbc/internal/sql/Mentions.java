package dev.cistern.jdbc.internal.sql;

import java.util.Arrays;
import java.util.stream.LongStream;

/**
 * The names in some SQL, as hashes, so that no text is kept. Two names with one hash cost a
 * needless reset. Immutable; the arrays are sorted.
 */
final class Mentions {
  /** With more names than this, SQL counts as naming everything. */
  static final int MAX_NAMES = 4096;

  /** PostgreSQL ignores the rest of a name. */
  private static final int SIGNIFICANT = 63;

  static final Mentions NONE = new Mentions(new long[0], new long[0], 0, false);

  /** Every name as a {@link #word}, and also as a {@link #call} where it is called. */
  final long[] names;

  /** The calls of what is not known to be built in. */
  final long[] unknownCalls;

  final int hints;
  final boolean everything;

  Mentions(long[] names, long[] unknownCalls, int hints, boolean everything) {
    this.everything = everything || names.length > MAX_NAMES || unknownCalls.length > MAX_NAMES;
    this.names = this.everything ? new long[0] : names;
    this.unknownCalls = this.everything ? new long[0] : unknownCalls;
    this.hints = hints;
  }

  /** FNV-1a, of a name in lower case. Quotes are left out, because SQL doubles them. */
  static long word(String name) {
    long hash = 0xcbf29ce484222325L;
    for (int i = 0; i < Math.min(name.length(), SIGNIFICANT); i++) {
      char c = name.charAt(i);
      hash = c == '"' || c == '`' ? hash : (hash ^ c) * 0x100000001b3L;
    }
    return hash;
  }

  static long call(String name) {
    return ~word(name);
  }

  boolean has(SqlHint hint) {
    return (hints & hint.bit()) != 0;
  }

  Mentions withHints(int more) {
    return (hints | more) == hints
        ? this
        : new Mentions(names, unknownCalls, hints | more, everything);
  }

  /** Returns whether these hold all that the others do. */
  boolean covers(Mentions other) {
    return (hints | other.hints) == hints
        && (everything
            || (!other.everything
                && holds(names, other.names)
                && holds(unknownCalls, other.unknownCalls)));
  }

  Mentions merge(Mentions other) {
    if (covers(other)) {
      return this;
    }
    return other.covers(this)
        ? other
        : new Mentions(
            union(names, other.names),
            union(unknownCalls, other.unknownCalls),
            hints | other.hints,
            everything || other.everything);
  }

  private static boolean holds(long[] all, long[] some) {
    for (long name : some) {
      if (Arrays.binarySearch(all, name) < 0) {
        return false;
      }
    }
    return true;
  }

  private static long[] union(long[] some, long[] others) {
    return LongStream.concat(Arrays.stream(some), Arrays.stream(others))
        .sorted()
        .distinct()
        .toArray();
  }
}
