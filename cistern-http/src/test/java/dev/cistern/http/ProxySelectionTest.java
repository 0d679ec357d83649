package dev.cistern.http;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.net.Authenticator;
import java.net.Authenticator.RequestorType;
import java.net.InetSocketAddress;
import java.net.PasswordAuthentication;
import java.net.Proxy;
import java.net.URI;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Random;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Which proxy a URL gets. Nothing here opens a connection. */
class ProxySelectionTest extends HttpTest {
  private static final String ONE = "http://one.test:3128";

  /** Settings are joined by " & ", and one that starts with -D is a system property. */
  private static Proxies proxies(String settings) {
    Map<String, String> env = new HashMap<>();
    Properties system = new Properties();
    for (String setting : settings.split(" & ", -1)) {
      String[] pair = setting.split("=", 2);
      if (setting.startsWith("-D")) {
        system.put(pair[0].substring(2), pair[1]);
      } else {
        env.put(pair[0], pair[1]);
      }
    }
    return Proxies.from(env, system);
  }

  private static String choice(Proxies proxies, String url) {
    List<Proxy> choices = proxies.select(URI.create(url));
    assertThat(choices).hasSize(1);
    return choices.get(0).address() instanceof InetSocketAddress proxy
        ? proxy.getHostString() + ":" + proxy.getPort()
        : "direct";
  }

  @ParameterizedTest
  @CsvSource(
      delimiterString = "=>",
      textBlock =
          """
          UNRELATED=1 => http://shop.test/ => direct
          http_proxy=http://one.test:3128 => http://shop.test/ => one.test:3128
          HTTP_PROXY=http://one.test:3128 => http://shop.test/ => one.test:3128
          HTTP_PROXY=http://one.test:3128 & REQUEST_METHOD=GET => http://shop.test/ => direct
          http_proxy=http://one.test:3128 & HTTP_PROXY=http://two.test:3128 => http://shop.test/ => one.test:3128
          HTTPS_PROXY=http://one.test:3128 => https://shop.test/ => one.test:3128
          https_proxy=http://one.test:3128 & HTTPS_PROXY=http://two.test:3128 => https://shop.test/ => one.test:3128
          http_proxy=http://one.test:3128 => https://shop.test/ => direct
          Http_Proxy=http://one.test:3128 => http://shop.test/ => direct
          ALL_PROXY=http://one.test:3128 => https://shop.test/ => one.test:3128
          ALL_PROXY=socks5://one.test:1080 & https_proxy=two.test:1 => https://shop.test/ => two.test:1
          http_proxy= => http://shop.test/ => direct
          https_proxy= & HTTPS_PROXY=http://two.test:3128 => https://shop.test/ => two.test:3128
          http_proxy=one.test:3128 => http://shop.test/ => one.test:3128
          http_proxy=http://one.test => http://shop.test/ => one.test:80
          http_proxy="HTTP://one.test:3128/" => http://shop.test/ => one.test:3128
          http_proxy=http://[::1]:3128 => http://shop.test/ => ::1:3128
          http_proxy=one.test:3128 => http://localhost:81/ => direct
          http_proxy=one.test:3128 => http://127.9.9.9:81/ => direct
          http_proxy=one.test:3128 => http://[::1]/ => direct
          http_proxy=one.test:3128 & no_proxy=<-loopback> => http://127.0.0.1:81/ => one.test:3128
          http_proxy=one.test:3128 & NO_PROXY=shop.test => http://shop.test/ => direct
          http_proxy=one.test:3128 & no_proxy=other.test & NO_PROXY=shop.test => http://shop.test/ => one.test:3128
          http_proxy=one.test:3128 & -Dhttp.proxyHost=two.test & -Dhttp.proxyPort=81 => http://shop.test/ => two.test:81
          -Dhttp.proxyHost=two.test & -Dhttp.proxyPort=81 => https://shop.test/ => direct
          -Dhttps.proxyHost=two.test => https://shop.test/ => two.test:443
          -Dhttp.proxyHost=two.test & -Dhttp.nonProxyHosts=other.test|shop.test => http://api.shop.test/ => two.test:80
          -Dhttp.proxyHost=two.test & -Dhttp.nonProxyHosts=other.test|*.shop.test => http://api.shop.test/ => direct
          """)
  void settings(String settings, String url, String expected) {
    assertThat(choice(proxies(settings), url)).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource(
      delimiterString = "=>",
      textBlock =
          """
          shop.test => api.shop.test => true
          shop.test => workshop.test => false
          .shop.test => a.b.shop.test => true
          .shop.test => shop.test => true
          *.shop.test => api.shop.test => true
          *.shop.test => shop.test => false
          * => shop.test => true
          other.test,* => shop.test => true
          shop.test => shop.test. => true
          SHOP.test => shop.TEST => true
          shop.test:8080 => shop.test:8080 => true
          shop.test:8080 => shop.test => false
          shop.test:80 => shop.test => true
          other.test shop.test => shop.test => true
          other.test;shop.test => shop.test => true
          other.test|shop.test => shop.test => true
          192.0.2.0/24 => 192.0.2.7 => true
          192.0.2.0/30 => 192.0.2.7 => false
          0.0.0.0/0 => shop.test => false
          2.7 => 192.0.2.7 => false
          192.0.2.* => 192.0.2.7 => true
          192.* => 192.0.2.7 => true
          2001:db8::/32 => [2001:db8::1] => true
          2001:db8:0:0:0:0:0:1 => [2001:db8::1] => true
          [2001:db8::1] => [2001:db8::1] => true
          [2001:db8::1]:8080 => [2001:db8::1]:8080 => true
          [2001:db8::1]:8080 => [2001:db8::1] => false
          """)
  void noProxy(String list, String host, boolean direct) {
    assertThat(choice(exempting(list), "http://" + host + "/"))
        .isEqualTo(direct ? "direct" : "one.test:3128");
  }

  @ParameterizedTest
  @CsvSource(
      delimiterString = "=>",
      textBlock =
          """
          ALL_PROXY=socks5://al:hunter2@one.test:1080 => ALL_PROXY names a socks5 proxy
          -DsocksProxyHost=one.test => -DsocksProxyHost names a SOCKS proxy
          https_proxy=http://al:hunter2@one.test:abc => https_proxy has a bad port
          https_proxy=al:hunter2 => https_proxy has a bad port
          https_proxy=http://al:hunter2@ => https_proxy is not a proxy URL
          https_proxy=https://al:hunter2@one.test:3129/ => https://one.test:3129 needs TLS, which is unsupported
          """)
  void anUnusableSettingIsAnErrorAndNeverDirect(String settings, String message) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> choice(proxies(settings), "https://shop.test/"))
        .withMessageContaining(message)
        .withMessageNotContaining("hunter2");
  }

  @ParameterizedTest
  @CsvSource({
    "dom%5Cal:p%40s%3As+1, dom\\al, p@s:s+1",
    "al:p@ss, al, p@ss",
    "al:100%, al, 100%",
    "al:pä/ss#?, al, pä/ss#?"
  })
  void theAuthenticatorGivesTheLoginToTheProxyAlone(String written, String user, String password) {
    Authenticator authenticator =
        proxies("http_proxy=http://" + written + "@one.test:3128").authenticator();
    BiFunction<String, RequestorType, PasswordAuthentication> ask =
        (host, type) ->
            authenticator.requestPasswordAuthenticationInstance(
                host, null, 3128, "http", "", "basic", null, type);

    assertThat(ask.apply("one.test", RequestorType.PROXY).getUserName()).isEqualTo(user);
    assertThat(new String(ask.apply("one.test", RequestorType.PROXY).getPassword()))
        .isEqualTo(password);
    assertThat(ask.apply("one.test", RequestorType.SERVER)).isNull();
    assertThat(ask.apply("two.test", RequestorType.PROXY)).isNull();
  }

  @Test
  void twoSpellingsThatDifferAreWarnedOfWithoutTheirValues() throws Exception {
    assertThat(logOf(() -> proxies("http_proxy=al:hunter2@one.test & HTTP_PROXY=two.test")))
        .contains("http_proxy and HTTP_PROXY differ")
        .doesNotContain("hunter2");
  }

  @Test
  void junkInNoProxyNeverThrowsAndLeavesTheOtherEntriesAlone() {
    Random random = new Random(1);
    String[] pieces = {
      ".",
      ":",
      "::",
      "/",
      "[",
      "]",
      "-",
      "%",
      "0",
      "10",
      "256",
      "99999999999",
      "db8",
      "a",
      "é",
      "<",
      "\0",
      "http://",
      ".*",
      "\ud800"
    };
    String[] separators = {",", " , ", ";", "|", " ", "\r\n", "\t", ",,"};
    for (int i = 0; i < 1000; i++) {
      String junk = pick(random, pieces, 1 + random.nextInt(7));
      int bits = 8 + random.nextInt(25);
      int block = 0x0a000000 | random.nextInt(1 << 24);
      int address = block ^ (1 << random.nextInt(24));
      String cidr = dotted(block) + "/" + bits;
      List<String> entries = new ArrayList<>(List.of(junk, "shop.test", cidr));
      Collections.shuffle(entries, random);
      String list = String.join(pick(random, separators, 1), entries);
      Proxies proxies = exempting(list);

      assertThat(choice(proxies, "http://api.shop.test/")).as(list).isEqualTo("direct");
      assertThat(choice(proxies, "http://" + dotted(block))).as(list).isEqualTo("direct");
      assertThat(choice(proxies, "http://workshop.test/")).as(list).isEqualTo("one.test:3128");
      assertThat(choice(exempting(cidr), "http://" + dotted(address)).equals("direct"))
          .as("%s in %s", dotted(address), cidr)
          .isEqualTo((block ^ address) >>> (32 - bits) == 0);
    }
  }

  @Test
  void noMessageShowsThePasswordHoweverTheUrlIsMistyped() throws Exception {
    Random random = new Random(2);
    String[] starts = {"", "http://", "https://", "socks5://", "http:/", "http:", "//", " "};
    String[] noise = {
      "", "@", ":", "/", "#", "?", "%", "%4", "%40", " ", "[", "]", "\\", "\n", "://"
    };
    String[] ends = {"@one.test:3128", "@one.test", "@one.test:x", "@", "@[::1", "@one.test/path"};
    for (int i = 0; i < 1000; i++) {
      String url =
          pick(random, starts, 1)
              + "al:x"
              + pick(random, noise, 2)
              + "hunter2"
              + pick(random, noise, 2)
              + pick(random, ends, 1);
      String said =
          logOf(
              () -> {
                try {
                  System.err.println(through(url).explain(URI.create("https://shop.test/")));
                } catch (IllegalArgumentException refusal) {
                  System.err.println(refusal + " " + refusal.getCause());
                }
              });

      assertThat(said).as(url).contains("all_proxy").doesNotContain("hunter2");
    }
  }

  private static Proxies exempting(String list) {
    return Proxies.from(Map.of("http_proxy", ONE, "no_proxy", list), new Properties());
  }

  private static String pick(Random random, String[] from, int count) {
    return random.ints(count, 0, from.length).mapToObj(i -> from[i]).collect(Collectors.joining());
  }

  private static String dotted(int address) {
    return "%d.%d.%d.%d"
        .formatted(address >>> 24, (address >> 16) & 255, (address >> 8) & 255, address & 255);
  }
}
