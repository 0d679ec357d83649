package dev.cistern.jdbc.internal.handle;

import java.util.AbstractMap;
import java.util.Collections;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * What the server has reported to pgjdbc. It follows the driver's map until the loan ends, and then
 * stays as it was last read, since that map goes on to show a later borrower's settings.
 */
final class ServerSettings extends AbstractMap<String, String> {
  private final SessionBinding binding;
  private final Map<String, String> live;
  private Map<String, String> seen;

  ServerSettings(SessionBinding binding, Map<String, String> live) {
    this.binding = binding;
    this.live = live;
    this.seen = copyOf(live);
  }

  private static Map<String, String> copyOf(Map<String, String> live) {
    Map<String, String> copy = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    copy.putAll(live);
    return Collections.unmodifiableMap(copy);
  }

  private Map<String, String> now() {
    if (binding.isOpen()) {
      seen = copyOf(live);
    }
    return seen;
  }

  @Override
  public Set<Entry<String, String>> entrySet() {
    return now().entrySet();
  }

  @Override
  public @Nullable String get(Object name) {
    return now().get(name);
  }

  @Override
  public boolean containsKey(Object name) {
    return now().containsKey(name);
  }
}
