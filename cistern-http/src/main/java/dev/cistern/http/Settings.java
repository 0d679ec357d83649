package dev.cistern.http;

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

/** What a client was built with. */
record Settings(
    String name,
    Limits limits,
    Duration connectTimeout,
    int maxPerHost,
    int maxTotal,
    Duration maxLifetime,
    Duration idleTimeout,
    int retries,
    Redirect redirects,
    Resolver resolver,
    ProxySelector proxies,
    SSLContext sslContext,
    @Nullable SSLParameters sslParameters,
    @Nullable Authenticator authenticator,
    @Nullable CookieHandler cookies,
    @Nullable Executor executor,
    @Nullable InetAddress localAddress,
    @Nullable PhaseListener phaseListener) {}
