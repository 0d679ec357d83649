package dev.cistern;

import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import org.slf4j.LoggerFactory;

/**
 * Every open pool, bulkhead, buffer pool, data source and HTTP client in this JVM. Being listed
 * here keeps none of them from being garbage collected.
 */
public final class Pools {
  private static final Object LOCK = new Object();

  // Guarded by LOCK.
  private static final Set<WeakReference<Monitored>> LISTED = new LinkedHashSet<>();
  private static final List<Consumer<Monitored>> WATCHERS = new ArrayList<>();
  private static int pruneAt = 16;

  private Pools() {}

  /** Returns those that are open now, the oldest first. */
  public static List<Monitored> all() {
    synchronized (LOCK) {
      return LISTED.stream().map(WeakReference::get).filter(Objects::nonNull).toList();
    }
  }

  /**
   * Shows the watcher each one that is open now, and then each new one, on the thread that starts
   * it and before it lends anything. What the watcher throws is logged and ignored.
   */
  public static Registration watch(Consumer<? super Monitored> watcher) {
    Consumer<Monitored> entry = watcher::accept;
    List<Monitored> present;
    synchronized (LOCK) {
      WATCHERS.add(entry);
      present = all();
    }
    present.forEach(monitored -> show(entry, monitored));
    return () -> {
      synchronized (LOCK) {
        return WATCHERS.remove(entry);
      }
    };
  }

  /** Lists it until the registration is cancelled. */
  static Registration register(Monitored monitored) {
    WeakReference<Monitored> entry = new WeakReference<>(Objects.requireNonNull(monitored));
    List<Consumer<Monitored>> watchers;
    synchronized (LOCK) {
      if (LISTED.size() >= pruneAt) {
        LISTED.removeIf(listed -> listed.refersTo(null));
        pruneAt = 2 * LISTED.size() + 16;
      }
      LISTED.add(entry);
      watchers = List.copyOf(WATCHERS);
    }
    watchers.forEach(watcher -> show(watcher, monitored));
    return () -> {
      synchronized (LOCK) {
        return LISTED.remove(entry);
      }
    };
  }

  private static void show(Consumer<Monitored> watcher, Monitored monitored) {
    try {
      watcher.accept(monitored);
    } catch (Throwable e) {
      LoggerFactory.getLogger(Pools.class).warn("A watcher of pools threw", e);
    }
  }
}
