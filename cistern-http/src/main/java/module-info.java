import org.jspecify.annotations.NullMarked;

/** An HTTP client whose deadline holds, with proxy selection and extra trusted roots. */
@NullMarked
// Apache HttpClient has no module descriptor, and cistern-http2 is compiled after this module.
@SuppressWarnings({"requires-automatic", "requires-transitive-automatic", "module", "exports"})
module dev.cistern.http {
  requires transitive dev.cistern;
  requires transitive java.net.http;
  requires transitive org.apache.httpcomponents.client5.httpclient5;
  requires transitive org.apache.httpcomponents.core5.httpcore5;
  requires inet.ipaddr;
  requires org.slf4j;

  exports dev.cistern.http;
  exports dev.cistern.http.internal.call to
      dev.cistern.http2;
  exports dev.cistern.http.internal.socket to
      dev.cistern.http2;
  exports dev.cistern.http.internal.spi to
      dev.cistern.http2;

  uses dev.cistern.http.internal.spi.Http2Provider;
}
