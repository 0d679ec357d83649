import org.jspecify.annotations.NullMarked;

/** HTTP/2 for Cistern's HTTP client. It has no API, and works by being present. */
@NullMarked
// Apache HttpComponents has no module descriptors, and the digit is no version.
@SuppressWarnings({"requires-automatic", "module"})
module dev.cistern.http2 {
  requires dev.cistern.http;
  requires org.apache.httpcomponents.core5.httpcore5.h2;

  provides dev.cistern.http.internal.spi.Http2Provider with
      dev.cistern.http2.internal.HttpCoreProvider;
}
