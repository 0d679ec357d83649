package dev.cistern.http;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.cistern.Deadline;
import dev.cistern.Holder;
import dev.cistern.Monitored;
import dev.cistern.PoolListener;
import dev.cistern.PoolStats;
import dev.cistern.Registration;
import dev.cistern.http.internal.apache.ApacheAdapter;
import dev.cistern.http.internal.call.CallTimeouts;
import dev.cistern.http.internal.call.ClientConfig;
import dev.cistern.http.internal.call.OpenCalls;
import dev.cistern.http.internal.call.ResponseLeaks;
import dev.cistern.http.internal.connection.RouteConnector;
import dev.cistern.http.internal.connection.RoutePools;
import dev.cistern.http.internal.exec.RequestExecutor;
import dev.cistern.http.internal.jdk.JdkAdapter;
import dev.cistern.http.internal.jdk.WebSockets;
import dev.cistern.internal.access.PoolAccess;
import dev.cistern.internal.monitor.PoolGroup;
import dev.cistern.internal.util.Nanos;
import dev.cistern.internal.util.Scheduler;
import dev.cistern.internal.util.SettingChecks;
import dev.cistern.internal.util.Stat;
import java.io.IOException;
import java.net.Authenticator;
import java.net.CookieHandler;
import java.net.InetAddress;
import java.net.ProxySelector;
import java.net.http.HttpClient;
import java.net.http.HttpClient.Redirect;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandler;
import java.net.http.HttpResponse.PushPromiseHandler;
import java.net.http.HttpTimeoutException;
import java.net.http.WebSocket;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import org.apache.hc.client5.http.impl.classic.CloseableHttpClient;
import org.jspecify.annotations.Nullable;

/**
 * An {@link HttpClient} whose deadline holds. It speaks HTTP/1.1, and with {@code cistern-http2} on
 * the class path also HTTP/2 over TLS.
 *
 * <pre>{@code
 * try (CisternHttpClient http = CisternHttpClient.newBuilder().deadline(ofSeconds(2)).build()) {
 *   String body = http.send(HttpRequest.newBuilder(uri).build(), BodyHandlers.ofString()).body();
 * }
 * }</pre>
 *
 * <p>One deadline covers the pool wait, DNS, connect, proxy tunnel, TLS, upload, redirects, retries
 * and the last byte of the body, and ends in an {@link HttpTimeoutException} that names the {@link
 * Phase}. It is the request's {@linkplain HttpRequest#timeout timeout} if there is one, else the
 * client's, and never later than the current {@link Deadline}. A request whose timeout is {@code
 * ChronoUnit.FOREVER.getDuration()} has no deadline of its own.
 *
 * <p>A request that may have reached the server is repeated only if its method is idempotent or it
 * has an {@code Idempotency-Key} header, and only if its body can be sent whole again. A client is
 * thread-safe, and meant to be shared.
 */
public final class CisternHttpClient extends HttpClient implements Monitored, AutoCloseable {
  private static final AtomicInteger UNNAMED = new AtomicInteger();
  private static final long DEFAULT_DEADLINE = 30 * Nanos.SECOND;

  private static final SettingChecks CHECK = new SettingChecks("HTTP client");

  private final ClientConfig config;
  private final PoolGroup group;
  private final RoutePools pools;
  private final RouteConnector connector;
  private final RequestExecutor executor;
  private final ResponseLeaks leaks;
  private final OpenCalls calls;
  private final JdkAdapter jdk;
  private final ApacheAdapter apache;
  private final WebSockets webSockets;
  private volatile Registration listing = () -> false;

  private CisternHttpClient(ClientConfig config) {
    this.config = config;
    group = new PoolGroup(config.scheduler());
    pools = new RoutePools(config, group);
    connector = new RouteConnector(config);
    executor = new RequestExecutor(config, pools, connector);
    // Every view and every running call refers to the executor.
    pools.closeIdleWhenDropped(executor);
    leaks = new ResponseLeaks(config, group.monitor());
    calls = new OpenCalls(config, group.monitor(), this::release);
    jdk = new JdkAdapter(config, executor, calls, leaks);
    apache = new ApacheAdapter(config, config.limits(), executor, calls, leaks);
    webSockets = new WebSockets(config, connector);
  }

  /** Returns a builder with the defaults. */
  public static Builder newBuilder() {
    return new Builder();
  }

  /** Returns a client with the defaults. */
  public static CisternHttpClient newHttpClient() {
    return newBuilder().build();
  }

  @Override
  public <T> HttpResponse<T> send(HttpRequest request, BodyHandler<T> handler)
      throws IOException, InterruptedException {
    return jdk.send(request, handler);
  }

  /** The deadline runs from now. Cancelling the future frees the connection. */
  @Override
  public <T> CompletableFuture<HttpResponse<T>> sendAsync(
      HttpRequest request, BodyHandler<T> handler) {
    return jdk.sendAsync(request, handler);
  }

  /** Servers are told not to push, so {@code pushes} is never called. */
  @Override
  public <T> CompletableFuture<HttpResponse<T>> sendAsync(
      HttpRequest request, BodyHandler<T> handler, @Nullable PushPromiseHandler<T> pushes) {
    return jdk.sendAsync(request, handler);
  }

  /**
   * Returns this client as Apache HttpClient's, for Spring and Feign. The view shares the pools,
   * deadline and every other setting, and closing it does nothing. A {@code RequestConfig} can set
   * the connect, response and connection request timeouts, ask for "100 Continue", and limit
   * redirects or turn them off. Timeouts are thrown as the types that Apache's client throws.
   */
  public CloseableHttpClient apache() {
    return apache;
  }

  /**
   * Returns a view like {@link #apache()} whose calls have another deadline, or with {@code
   * ChronoUnit.FOREVER.getDuration()} none.
   */
  public CloseableHttpClient apache(Duration deadline) {
    CallTimeouts limits = config.limits().withDeadline(CHECK.positive("deadline", deadline));
    return new ApacheAdapter(config, limits, executor, calls, leaks);
  }

  /** WebSockets are the JDK's own, with this client's proxies and trust, and outside its pools. */
  @Override
  public WebSocket.Builder newWebSocketBuilder() {
    return webSockets.newBuilder();
  }

  @Override
  public Optional<CookieHandler> cookieHandler() {
    return Optional.ofNullable(config.cookies());
  }

  @Override
  public Optional<Duration> connectTimeout() {
    return Optional.of(config.connectTimeout());
  }

  @Override
  public Redirect followRedirects() {
    return config.redirects();
  }

  @Override
  public Optional<ProxySelector> proxy() {
    return Optional.of(config.proxies());
  }

  @Override
  public SSLContext sslContext() {
    return config.sslContext();
  }

  @Override
  public SSLParameters sslParameters() {
    return connector.parameters();
  }

  @Override
  public Optional<Authenticator> authenticator() {
    return Optional.ofNullable(config.authenticator());
  }

  @Override
  public Version version() {
    return config.http2() ? Version.HTTP_2 : Version.HTTP_1_1;
  }

  @Override
  public Optional<Executor> executor() {
    return Optional.ofNullable(config.executor());
  }

  @Override
  public String name() {
    return config.name();
  }

  /** Returns the counts of all hosts together. The cap is {@code maxTotal}. */
  @Override
  public PoolStats stats() {
    return group.counts().set(Stat.MAX_SIZE, config.maxTotal()).build();
  }

  @Override
  public List<Holder> holders() {
    return pools.holders();
  }

  @Override
  public Registration addListener(PoolListener listener) {
    return group.addListener(listener);
  }

  /** Refuses new calls, and closes the client when the last one has ended. Does not wait. */
  public void shutdown() {
    calls.shutdown();
  }

  /** Refuses new calls, and fails those in progress. Does not wait. */
  public void shutdownNow() {
    calls.shutdownNow();
  }

  /** Waits for {@link #isTerminated}, and returns it. */
  public boolean awaitTermination(Duration duration) throws InterruptedException {
    return calls.awaitTermination(Nanos.of(duration));
  }

  /** Returns whether the client was shut down and its last call has ended. */
  public boolean isTerminated() {
    return calls.isTerminated();
  }

  /**
   * Refuses new calls, waits for those in progress to be answered, and then closes every
   * connection, also under responses that are still open. The wait is no longer than the client's
   * deadline, or 30 seconds if it has none, and an interrupt ends it.
   */
  @Override
  public void close() {
    calls.shutdown();
    long deadline = config.limits().deadline();
    try {
      calls.awaitAnswers(deadline == Nanos.FOREVER ? DEFAULT_DEADLINE : deadline);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    calls.shutdownNow();
  }

  @Override
  public String toString() {
    return "CisternHttpClient[" + name() + "]";
  }

  ClientConfig config() {
    return config;
  }

  int hostPools() {
    return pools.size();
  }

  private void release() {
    listing.cancel();
    pools.close();
  }

  /**
   * Builds a {@link CisternHttpClient}. For any time, {@code ChronoUnit.FOREVER.getDuration()}
   * means no limit.
   */
  public static final class Builder implements HttpClient.Builder, Jdk19Builder {
    private static final int DEFAULT_PER_HOST = 20;
    private static final int DEFAULT_TOTAL = 200;

    private @Nullable String name;
    private Scheduler scheduler = Scheduler.system();
    private long deadline = DEFAULT_DEADLINE;
    private Duration connectTimeout = Duration.ofSeconds(2);
    private long readTimeout = CallTimeouts.UNSET;
    private long maxWait = 10 * Nanos.SECOND;
    private boolean timeoutsEndAtHeaders;
    private int maxPerHost;
    private int maxTotal;
    private long maxLifetime = 300 * Nanos.SECOND;
    private long idleTimeout = 50 * Nanos.SECOND;
    private int retries = 2;
    private Version version = Version.HTTP_2;
    private Redirect redirects = Redirect.NEVER;
    private Resolver resolver = InetAddress::getAllByName;
    private @Nullable ProxySelector proxies;
    private @Nullable SSLContext sslContext;
    private @Nullable SSLParameters sslParameters;
    private @Nullable Authenticator authenticator;
    private @Nullable CookieHandler cookies;
    private @Nullable Executor executor;
    private @Nullable InetAddress localAddress;
    private @Nullable PhaseListener phaseListener;

    private Builder() {}

    /** Sets the name in messages and metrics. By default it is "http-" and a number. */
    @CanIgnoreReturnValue
    public Builder name(String value) {
      CHECK.notBlank("name", value);
      name = value;
      return this;
    }

    /** Limits each call as a whole, unless its request has a timeout. By default 30 seconds. */
    @CanIgnoreReturnValue
    public Builder deadline(Duration value) {
      deadline = CHECK.positive("deadline", value);
      return this;
    }

    /**
     * Makes {@link #deadline} and a request's timeout end with the response's headers, as the JDK's
     * client does, for streams that a library opens. {@link #readTimeout} and the current {@link
     * Deadline} still cover the body. By default off.
     */
    @CanIgnoreReturnValue
    public Builder timeoutsEndAtHeaders(boolean value) {
      timeoutsEndAtHeaders = value;
      return this;
    }

    /**
     * Limits the TCP connect, and each silence while a tunnel or TLS is set up. By default 2
     * seconds, which leaves time for one lost packet to be sent again.
     */
    @Override
    @CanIgnoreReturnValue
    public Builder connectTimeout(Duration value) {
      CHECK.positive("connectTimeout", value);
      connectTimeout = value;
      return this;
    }

    /**
     * Limits each wait for the server to send or take bytes, and for DNS. By default 30 seconds, or
     * the call's deadline if that is longer and finite.
     */
    @CanIgnoreReturnValue
    public Builder readTimeout(Duration value) {
      readTimeout = CHECK.positive("readTimeout", value);
      return this;
    }

    /** Limits the wait for a connection when a cap is reached. By default 10 seconds. */
    @CanIgnoreReturnValue
    public Builder maxWait(Duration value) {
      maxWait = CHECK.notNegative("maxWait", value);
      return this;
    }

    /** Caps the connections to one scheme, host and port. By default 20, or maxTotal if less. */
    @CanIgnoreReturnValue
    public Builder maxPerHost(int value) {
      maxPerHost = CHECK.atLeast(1, "maxPerHost", value);
      return this;
    }

    /**
     * Caps all connections, and so those to a proxy. By default 200, or maxPerHost if more. At the
     * cap, an idle connection to one host is closed to make room for another.
     */
    @CanIgnoreReturnValue
    public Builder maxTotal(int value) {
      maxTotal = CHECK.atLeast(1, "maxTotal", value);
      return this;
    }

    /**
     * Retires connections of this age between calls, so that the name is resolved again and new
     * servers get traffic. By default 5 minutes.
     */
    @CanIgnoreReturnValue
    public Builder maxLifetime(Duration value) {
      maxLifetime = CHECK.positive("maxLifetime", value);
      return this;
    }

    /**
     * Closes connections that were idle this long, or sooner if the server's {@code Keep-Alive}
     * header says so. By default 50 seconds, under the minute that load balancers often allow.
     */
    @CanIgnoreReturnValue
    public Builder idleTimeout(Duration value) {
      idleTimeout = CHECK.positive("idleTimeout", value);
      return this;
    }

    /**
     * Sets how often a call is tried again after a refused or broken connection, a 429 or a 503. By
     * default twice.
     */
    @CanIgnoreReturnValue
    public Builder retries(int value) {
      retries = CHECK.atLeast(0, "retries", value);
      return this;
    }

    /** Sets what resolves host names. By default the JVM does. */
    @CanIgnoreReturnValue
    public Builder resolver(Resolver value) {
      resolver = Objects.requireNonNull(value, "resolver");
      return this;
    }

    /** Sets who hears how long each phase of each call took. */
    @CanIgnoreReturnValue
    public Builder phaseListener(PhaseListener value) {
      phaseListener = Objects.requireNonNull(value, "phaseListener");
      return this;
    }

    /** By default none are followed, as with the JDK's client. */
    @Override
    @CanIgnoreReturnValue
    public Builder followRedirects(Redirect policy) {
      redirects = Objects.requireNonNull(policy, "policy");
      return this;
    }

    /** By default {@link Proxies#fromEnvironment}. */
    @Override
    @CanIgnoreReturnValue
    public Builder proxy(ProxySelector selector) {
      proxies = Objects.requireNonNull(selector, "selector");
      return this;
    }

    /** By default {@link TrustedRoots#systemPlus}. Host names are verified with any context. */
    @Override
    @CanIgnoreReturnValue
    public Builder sslContext(SSLContext context) {
      sslContext = Objects.requireNonNull(context, "context");
      return this;
    }

    /** Takes the protocols, cipher suites, server names and algorithm constraints. */
    @Override
    @CanIgnoreReturnValue
    public Builder sslParameters(SSLParameters parameters) {
      sslParameters = RouteConnector.copy(parameters);
      return this;
    }

    /** Answers Basic challenges of proxies, and of the origin that the caller asked for. */
    @Override
    @CanIgnoreReturnValue
    public Builder authenticator(Authenticator value) {
      authenticator = Objects.requireNonNull(value, "authenticator");
      return this;
    }

    /** All callers of the client share its cookies. By default none are kept. */
    @Override
    @CanIgnoreReturnValue
    public Builder cookieHandler(CookieHandler handler) {
      cookies = Objects.requireNonNull(handler, "handler");
      return this;
    }

    /** Sets where the futures of {@code sendAsync} complete. I/O never blocks its threads. */
    @Override
    @CanIgnoreReturnValue
    public Builder executor(Executor value) {
      executor = Objects.requireNonNull(value, "executor");
      return this;
    }

    /** Sets the address to connect from, or with null leaves it to the system. */
    @Override
    @CanIgnoreReturnValue
    public Builder localAddress(@Nullable InetAddress address) {
      localAddress = address;
      return this;
    }

    /**
     * Sets the preferred version. By default HTTP/2, which takes {@code cistern-http2}, TLS and a
     * server that agrees.
     */
    @Override
    @CanIgnoreReturnValue
    public Builder version(Version version) {
      this.version = Objects.requireNonNull(version, "version");
      return this;
    }

    /** Has no effect: RFC 9113 has withdrawn these priorities. */
    @Override
    @CanIgnoreReturnValue
    public Builder priority(int priority) {
      if (priority < 1 || priority > 256) {
        throw new IllegalArgumentException("priority is " + priority + ". Use 1 to 256.");
      }
      return this;
    }

    @CanIgnoreReturnValue
    Builder scheduler(Scheduler value) {
      scheduler = value;
      return this;
    }

    /**
     * Returns the client, which has no connection yet.
     *
     * @throws IllegalArgumentException if maxPerHost is above maxTotal, or {@code SSL_CERT_FILE} or
     *     {@code SSL_CERT_DIR} is needed and names no certificate
     */
    @Override
    public CisternHttpClient build() {
      int total = maxTotal > 0 ? maxTotal : Math.max(DEFAULT_TOTAL, maxPerHost);
      int perHost = maxPerHost > 0 ? maxPerHost : Math.min(DEFAULT_PER_HOST, total);
      if (perHost > total) {
        throw new IllegalArgumentException(
            "maxPerHost is %d but maxTotal is %d. Lower maxPerHost to %2$d or less, or raise maxTotal."
                .formatted(perHost, total));
      }
      ProxySelector selector = proxies != null ? proxies : Proxies.fromEnvironment();
      CisternHttpClient client =
          new CisternHttpClient(
              new ClientConfig(
                  name != null ? name : "http-" + UNNAMED.incrementAndGet(),
                  scheduler,
                  new CallTimeouts(
                      deadline,
                      maxWait,
                      Nanos.of(connectTimeout),
                      readTimeout,
                      timeoutsEndAtHeaders),
                  connectTimeout,
                  perHost,
                  total,
                  maxLifetime,
                  idleTimeout,
                  retries,
                  version == Version.HTTP_2 && RouteConnector.hasHttp2(),
                  redirects,
                  resolver,
                  selector,
                  selector instanceof Proxies own ? own.rules() : null,
                  selector instanceof Proxies own ? own.authenticator() : null,
                  sslContext != null ? sslContext : TrustedRoots.defaultContext(),
                  sslParameters,
                  authenticator,
                  cookies,
                  executor,
                  localAddress,
                  phaseListener));
      client.listing = PoolAccess.register(client);
      return client;
    }
  }
}
