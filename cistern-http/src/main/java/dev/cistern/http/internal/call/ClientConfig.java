package dev.cistern.http.internal.call;

import dev.cistern.http.PhaseListener;
import dev.cistern.http.Resolver;
import dev.cistern.http.internal.proxy.ProxyRules;
import dev.cistern.internal.util.Scheduler;
import java.net.Authenticator;
import java.net.CookieHandler;
import java.net.InetAddress;
import java.net.ProxySelector;
import java.net.http.HttpClient.Redirect;
import java.time.Duration;
import java.util.concurrent.Executor;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import org.jspecify.annotations.Nullable;

/** What a client was built with. The proxy rules are there if the selector is our own. */
public record ClientConfig(
    String name,
    Scheduler scheduler,
    CallTimeouts limits,
    Duration connectTimeout,
    int maxPerHost,
    int maxTotal,
    long maxLifetime,
    long idleTimeout,
    int retries,
    boolean http2,
    Redirect redirects,
    Resolver resolver,
    ProxySelector proxies,
    @Nullable ProxyRules proxyRules,
    @Nullable Authenticator proxyAuthenticator,
    SSLContext sslContext,
    @Nullable SSLParameters sslParameters,
    @Nullable Authenticator authenticator,
    @Nullable CookieHandler cookies,
    @Nullable Executor executor,
    @Nullable InetAddress localAddress,
    @Nullable PhaseListener phaseListener) {}
