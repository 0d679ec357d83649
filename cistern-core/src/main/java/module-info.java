import org.jspecify.annotations.NullMarked;

/** The pool engine, deadlines, scopes, bulkheads, budgets and buffers. */
@NullMarked
// HdrHistogram has no module descriptor, and the other modules are compiled after this one.
@SuppressWarnings({"requires-automatic", "module"})
module dev.cistern {
  requires transitive org.jspecify;
  requires static transitive com.google.errorprone.annotations;
  requires static jdk.jfr;
  requires HdrHistogram;
  requires org.slf4j;

  exports dev.cistern;
  exports dev.cistern.buffer;
  exports dev.cistern.internal.access to
      dev.cistern.jdbc,
      dev.cistern.http,
      dev.cistern.junit,
      dev.cistern.spring;
  exports dev.cistern.internal.monitor to
      dev.cistern.jdbc,
      dev.cistern.http,
      dev.cistern.junit,
      dev.cistern.opentelemetry,
      dev.cistern.spring;
  exports dev.cistern.internal.util to
      dev.cistern.jdbc,
      dev.cistern.http,
      dev.cistern.http2,
      dev.cistern.junit,
      dev.cistern.spring;
}
