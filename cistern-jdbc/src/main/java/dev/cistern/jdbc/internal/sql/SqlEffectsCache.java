package dev.cistern.jdbc.internal.sql;

import org.jspecify.annotations.Nullable;

/**
 * A fixed table in which each text has two places. A hit writes nothing and takes no lock.
 *
 * <p>The array is read and written racily. That is safe because an entry's fields are final, and a
 * lost or stale entry only means that a text is classified again.
 */
final class SqlEffectsCache {
  private record Entry(String sql, SqlEffects effects) {}

  private final @Nullable Entry[] entries;

  /** The size is a power of two. */
  SqlEffectsCache(int size) {
    entries = new Entry[size];
  }

  @Nullable SqlEffects get(String sql) {
    int place = placeOf(sql);
    Entry entry = entries[place];
    if (entry != null && entry.sql.equals(sql)) {
      return entry.effects;
    }
    entry = entries[place + 1];
    return entry != null && entry.sql.equals(sql) ? entry.effects : null;
  }

  void put(String sql, SqlEffects effects) {
    int place = placeOf(sql);
    entries[place + 1] = entries[place];
    entries[place] = new Entry(sql, effects);
  }

  private int placeOf(String sql) {
    return ((sql.hashCode() * 0x9E3779B9) >>> 16) & (entries.length - 2);
  }
}
