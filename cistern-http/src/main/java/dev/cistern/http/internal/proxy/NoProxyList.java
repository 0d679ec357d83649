package dev.cistern.http.internal.proxy;

import dev.cistern.http.internal.socket.HostNames;
import inet.ipaddr.IPAddress;
import inet.ipaddr.IPAddressNetwork;
import inet.ipaddr.IPAddressString;
import inet.ipaddr.IPAddressStringParameters;
import java.net.IDN;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A list of hosts that are reached without the proxy. Any text is a list: an entry that means
 * nothing matches nothing, and leaves the others alone. Names are never resolved.
 */
final class NoProxyList {
  /** The entry that takes back the rule that loopback is direct, as Chromium spells it. */
  private static final String PROXY_LOOPBACK = "<-loopback>";

  private static final Pattern SEPARATORS = Pattern.compile("[,;|\"'\\s\\p{Z}\\uFEFF]+");
  private static final Pattern AS_URL = Pattern.compile("^https?://|/$");
  private static final Pattern WITH_PORT = Pattern.compile("(\\[[^]]*]|[^:]*):(\\d{1,5})");
  private static final Pattern LIKE_ADDRESS = Pattern.compile("\\d[\\d.*/-]*|[^:]*:.*");
  private static final int ANY_PORT = -1;
  private static final int LONGEST_ENTRY = 300;

  /** A host to look for: its name in lower case without a final dot, and its address if literal. */
  record Target(String name, @Nullable InetAddress address, int port) {
    static Target of(String host, int port) {
      String name = HostNames.undotted(host.toLowerCase(Locale.ROOT));
      return new Target(name, HostNames.parse(name), port);
    }

    boolean isLoopback() {
      return address == null
          ? name.equals("localhost") || name.endsWith(".localhost")
          : address.isLoopbackAddress() || address.isAnyLocalAddress();
    }
  }

  private record Entry(String text, int port, Predicate<Target> test) {}

  private final List<Entry> entries;

  private NoProxyList(List<Entry> entries) {
    this.entries = entries;
  }

  /** Reads {@code no_proxy}. */
  static NoProxyList ofVariable(String list) {
    List<Entry> entries = new ArrayList<>();
    for (String text : SEPARATORS.split(list, -1)) {
      if (text.isEmpty() || text.length() > LONGEST_ENTRY) {
        continue;
      }
      String host = AS_URL.matcher(text.toLowerCase(Locale.ROOT)).replaceAll("");
      Matcher withPort = WITH_PORT.matcher(host);
      entries.add(
          withPort.matches()
              ? new Entry(text, Integer.parseInt(withPort.group(2)), test(withPort.group(1)))
              : new Entry(text, ANY_PORT, test(host)));
    }
    return new NoProxyList(entries);
  }

  /** Reads {@code http.nonProxyHosts} as the JDK does: exact names, with a star at either end. */
  static NoProxyList ofProperty(String list) {
    List<Entry> entries = new ArrayList<>();
    for (String part : list.split("\\|", -1)) {
      String text = part.strip();
      if (!text.isEmpty()) {
        String pattern = HostNames.unbracketed(text.toLowerCase(Locale.ROOT));
        entries.add(new Entry(text, ANY_PORT, wildcard(pattern)));
      }
    }
    return new NoProxyList(entries);
  }

  /** Returns the first entry that covers the target, as it was written. */
  @Nullable String match(Target target) {
    for (Entry entry : entries) {
      if ((entry.port == ANY_PORT || entry.port == target.port) && entry.test.test(target)) {
        return entry.text;
      }
    }
    return null;
  }

  boolean proxiesLoopback() {
    return entries.stream().anyMatch(entry -> entry.text.equalsIgnoreCase(PROXY_LOOPBACK));
  }

  private static Predicate<Target> test(String entry) {
    if (entry.equals("*")) {
      return target -> true;
    }
    String host = HostNames.undotted(entry);
    if (LIKE_ADDRESS.matcher(host).matches()) {
      return Blocks.test(host.replace("[", "").replace("]", ""));
    }
    Predicate<Target> byName;
    if (host.equals("<local>")) {
      byName = target -> !target.name.contains(".");
    } else if (host.contains("*")) {
      byName = wildcard(ascii(host));
    } else {
      String domain = ascii(host.startsWith(".") ? host.substring(1) : host);
      String suffix = "." + domain;
      byName = target -> target.name.equals(domain) || target.name.endsWith(suffix);
    }
    return target -> target.address == null && byName.test(target);
  }

  private static Predicate<Target> wildcard(String pattern) {
    boolean anyStart = pattern.startsWith("*");
    String rest = anyStart ? pattern.substring(1) : pattern;
    if (rest.endsWith("*")) {
      String text = rest.substring(0, rest.length() - 1);
      return target -> anyStart ? target.name.contains(text) : target.name.startsWith(text);
    }
    return target -> anyStart ? target.name.endsWith(rest) : target.name.equals(rest);
  }

  private static String ascii(String name) {
    try {
      return IDN.toASCII(name);
    } catch (IllegalArgumentException notAName) {
      return name;
    }
  }

  /**
   * A class of its own, so that the address library, which is slow to load, loads only when a list
   * needs it.
   */
  private static final class Blocks {
    /** Without the forms of inet_aton, in which "2.7" is an address. */
    private static final IPAddressStringParameters STRICT =
        new IPAddressStringParameters.Builder()
            .allow_inet_aton(false)
            .allowSingleSegment(false)
            .allowEmpty(false)
            .toParams();

    private static final IPAddressNetwork.IPAddressGenerator ADDRESSES =
        new IPAddressNetwork.IPAddressGenerator();

    static Predicate<Target> test(String entry) {
      IPAddress parsed = parse(entry);
      if (parsed == null) {
        return target -> false;
      }
      IPAddress block = parsed.toPrefixBlock();
      return target ->
          target.address != null && block.contains(ADDRESSES.from(target.address.getAddress()));
    }

    private static @Nullable IPAddress parse(String entry) {
      try {
        return new IPAddressString(entry, STRICT).getAddress();
      } catch (RuntimeException malformed) {
        // The library throws for a prefix length that overflows an int.
        return null;
      }
    }
  }
}
