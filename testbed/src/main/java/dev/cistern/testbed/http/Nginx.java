package dev.cistern.testbed.http;

import static dev.cistern.testbed.ServerProcess.HOST;

import dev.cistern.testbed.Authority;
import dev.cistern.testbed.Programs;
import dev.cistern.testbed.ServerProcess;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An nginx on a plain port, a TLS port and one that offers HTTP/2, certified by {@link
 * Authority#shared} for localhost and 127.0.0.1. It serves:
 *
 * <ul>
 *   <li>{@code /hello}: "hello", and {@code /1k}: 1,024 bytes;
 *   <li>{@code /connection}: the number of the connection, also at {@code /brief}, which closes it
 *       after 100 ms of idleness;
 *   <li>{@code /proxy-login}: the request's Proxy-Authorization header, in brackets;
 *   <li>{@code /gzip}: the same as {@code /1k}, compressed if the client accepts that;
 *   <li>{@code /echo/...}: the path, and a line in {@link #echoed};
 *   <li>{@code /upload/...}: once the body has ended, the same as {@code /echo/.../LENGTH};
 *   <li>{@code /small}: 413 for a body over 1 KiB;
 *   <li>{@code /up/...}: what the server behind it answers, if it was started {@link #inFrontOf}
 *       one.
 * </ul>
 */
public final class Nginx implements AutoCloseable {
  private static final String CONFIG =
      """
      daemon off;
      master_process %6$s;
      pid nginx.pid;
      error_log stderr;
      events { worker_connections 1000; }
      http {
        access_log off;
        log_format brief "$request_method $uri";
        client_body_temp_path temp;
        proxy_temp_path temp;
        fastcgi_temp_path temp;
        uwsgi_temp_path temp;
        scgi_temp_path temp;
        default_type text/plain;
        keepalive_requests 1000000000;
        http2_max_concurrent_streams 256;
        server {
          listen %1$s:%2$d;
          listen %1$s:%3$d ssl;
          listen %1$s:%5$d ssl http2;
          %7$s
          ssl_certificate certificate.pem;
          ssl_certificate_key key.pem;
          ssl_protocols TLSv1.2 TLSv1.3;
          location = /hello { return 200 "hello"; }
          location = /1k { return 200 "%4$s"; }
          location = /gzip { gzip on; gzip_types text/plain; return 200 "%4$s"; }
          location = /connection { return 200 "$connection"; }
          location = /brief { keepalive_timeout 100ms; return 200 "$connection"; }
          location = /proxy-login { return 200 "[$http_proxy_authorization]"; }
          location = /small { client_max_body_size 1k; lingering_close off; return 204; }
          location /echo/ { access_log echoed.log brief; return 200 "$uri"; }
          location /upload/ { client_body_buffer_size 1m; proxy_pass http://%1$s:%2$d/uploaded/; }
          location /uploaded/ { rewrite ^/uploaded/(.*) /echo/$1/$content_length last; }
          location / { return 404; }
        }
      }
      """;

  private static final String UPSTREAM =
      """
      location /up/ {
        proxy_pass http://%s:%d/;
        proxy_http_version 1.1;
        proxy_buffering off;
        proxy_request_buffering off;
        client_max_body_size 0;
      }
      """;

  private static @Nullable Nginx shared;

  private final ServerProcess process;
  private final int tlsPort = ServerProcess.freePort();

  private final int http2Port = ServerProcess.freePort();

  private Nginx(boolean reloadable, String directives) {
    Path program = Programs.find("nginx", "nginx-light");
    process = new ServerProcess("nginx", "TERM");
    Authority.Identity identity = Authority.shared().issue("localhost", HOST);
    process.write("certificate.pem", identity.certificatePem());
    process.write("key.pem", identity.keyPem());
    process.write(
        "nginx.conf",
        CONFIG.formatted(
            HOST,
            process.port(),
            tlsPort,
            "x".repeat(1024),
            http2Port,
            reloadable ? "on" : "off",
            directives));
    process.start(
        List.of(program.toString(), "-p", process.folder().toString(), "-c", "nginx.conf"));
  }

  /** Returns one that lasts as long as the JVM. Do not close it. */
  public static synchronized Nginx shared() {
    if (shared == null) {
      shared = start();
    }
    return shared;
  }

  public static Nginx start() {
    return new Nginx(false, "");
  }

  /** Starts one that streams {@code /up/} to and from a server, and can be reloaded. */
  public static Nginx inFrontOf(ScriptedServer upstream, String... directives) {
    return new Nginx(
        true, UPSTREAM.formatted(HOST, upstream.port()) + String.join("\n", directives));
  }

  /** Starts new workers, and has the old ones finish what they have begun. */
  public void reload() throws IOException {
    long master = Long.parseLong(Files.readString(process.folder().resolve("nginx.pid")).strip());
    ServerProcess.signal(master, "HUP");
  }

  public URI http2(String path) {
    return URI.create("https://" + HOST + ":" + http2Port + path);
  }

  public URI http(String path) {
    return URI.create("http://" + HOST + ":" + process.port() + path);
  }

  public URI https(String path) {
    return URI.create("https://" + HOST + ":" + tlsPort + path);
  }

  /** Returns the method and path of each request to {@code /echo/} so far. Close the stream. */
  @SuppressWarnings("StreamResourceLeak")
  public Stream<String> echoed() throws IOException {
    return Files.lines(process.folder().resolve("echoed.log"));
  }

  public void stop() {
    process.stop();
  }

  /** Starts a stopped server again on the same port. */
  public void startAgain() {
    process.start();
  }

  @Override
  public void close() {
    process.close();
  }
}
