package dev.cistern.spring.internal.web;

import dev.cistern.Deadline;
import dev.cistern.Scope;
import dev.cistern.http.CisternHttpClient;
import dev.cistern.spring.internal.CisternProperties;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.net.http.HttpClient.Redirect;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import javax.net.ssl.SSLParameters;
import org.apache.hc.core5.http.ClassicHttpRequest;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.beans.PropertyAccessor;
import org.springframework.boot.http.client.ClientHttpRequestFactoryBuilder;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.http.client.ClientHttpRequestFactory;
import org.springframework.http.client.HttpComponentsClientHttpRequestFactory;

/**
 * The clients behind Spring Boot's request factories. Boot asks for a factory for every {@code
 * RestClient.Builder} and never closes one, so those with equal settings share a client.
 */
public final class RestClients implements AutoCloseable {
  private record Key(
      @Nullable SslBundle bundle, @Nullable Duration connectTimeout, Redirect redirects) {}

  private final CisternProperties.Http properties;
  private final Map<Key, CisternHttpClient> clients = new HashMap<>();
  private final Scope opened = new Scope();

  public RestClients(CisternProperties.Http properties) {
    this.properties = properties;
  }

  /** A proxy, because the interface's one method takes another class in each version of Boot. */
  public ClientHttpRequestFactoryBuilder<?> factoryBuilder() {
    InvocationHandler handler =
        (proxy, method, arguments) ->
            method.isDefault()
                ? InvocationHandler.invokeDefault(proxy, method, arguments)
                : switch (method.getName()) {
                  case "build" -> factory(arguments[0]);
                  case "equals" -> proxy == arguments[0];
                  default -> method.invoke(this, arguments);
                };
    Class<?> type = ClientHttpRequestFactoryBuilder.class;
    return (ClientHttpRequestFactoryBuilder<?>)
        Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler);
  }

  private ClientHttpRequestFactory factory(@Nullable Object bootSettings) {
    PropertyAccessor settings =
        new DirectFieldAccessor(Objects.requireNonNullElseGet(bootSettings, Object::new));
    if (read(settings, "inetAddressFilter") != null) {
      throw unsupported("an InetAddressFilter");
    }
    if (is(settings, "cookieHandling", "ENABLE")) {
      throw unsupported("cookie handling");
    }
    Key key =
        new Key(
            (SslBundle) read(settings, "sslBundle"),
            (Duration) read(settings, "connectTimeout"),
            is(settings, "redirects", "DONT_FOLLOW") ? Redirect.NEVER : Redirect.NORMAL);
    HttpComponentsClientHttpRequestFactory factory = new WriteRecordingFactory(client(key));
    if (read(settings, "readTimeout") instanceof Duration readTimeout) {
      factory.setReadTimeout(readTimeout);
    }
    return factory;
  }

  private static @Nullable Object read(PropertyAccessor settings, String name) {
    return settings.isReadableProperty(name) ? settings.getPropertyValue(name) : null;
  }

  private static boolean is(PropertyAccessor settings, String name, String constant) {
    return read(settings, name) instanceof Enum<?> value && value.name().equals(constant);
  }

  private static IllegalStateException unsupported(String feature) {
    return new IllegalStateException(
        ("cistern.http.enabled is true, but its request factories do not support %s. Build this"
                + " client from ClientHttpRequestFactoryBuilder.httpComponents(), or remove the property.")
            .formatted(feature));
  }

  private synchronized CisternHttpClient client(Key key) {
    return clients.computeIfAbsent(key, absent -> opened.own(newClient(absent)));
  }

  private CisternHttpClient newClient(Key key) {
    CisternHttpClient.Builder builder =
        CisternHttpClient.newBuilder()
            .name(clients.isEmpty() ? "rest-client" : "rest-client-" + (clients.size() + 1))
            .followRedirects(key.redirects());
    ifSet(key.connectTimeout(), builder::connectTimeout);
    ifSet(properties.deadline(), builder::deadline);
    ifSet(properties.maxWait(), builder::maxWait);
    ifSet(properties.maxPerHost(), builder::maxPerHost);
    ifSet(properties.maxTotal(), builder::maxTotal);
    ifSet(properties.maxLifetime(), builder::maxLifetime);
    ifSet(properties.idleTimeout(), builder::idleTimeout);
    ifSet(properties.retries(), builder::retries);
    ifSet(properties.timeoutsEndAtHeaders(), builder::timeoutsEndAtHeaders);
    SslBundle bundle = key.bundle();
    if (bundle != null) {
      builder
          .sslContext(bundle.createSslContext())
          .sslParameters(
              new SSLParameters(
                  bundle.getOptions().getCiphers(), bundle.getOptions().getEnabledProtocols()));
    }
    return builder.build();
  }

  private static <T> void ifSet(@Nullable T value, Consumer<T> setter) {
    if (value != null) {
      setter.accept(value);
    }
  }

  @Override
  public synchronized void close() {
    opened.close();
  }

  /** A POST to another service makes the request that sent it as unsafe to repeat as a commit. */
  private static final class WriteRecordingFactory extends HttpComponentsClientHttpRequestFactory {
    WriteRecordingFactory(CisternHttpClient client) {
      super(client.apache());
    }

    @Override
    protected void postProcessHttpRequest(ClassicHttpRequest request) {
      boolean neverSent = Deadline.current().filter(Deadline::isExpired).isPresent();
      if (!neverSent && !RequestWrites.isSafe(request.getMethod())) {
        RequestWrites.record();
      }
    }
  }
}
