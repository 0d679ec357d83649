import org.jspecify.annotations.NullMarked;

/** The pool engine, deadlines, scopes, bulkheads, budgets and buffers. */
@NullMarked
@SuppressWarnings("requires-automatic") // HdrHistogram has no module descriptor.
module dev.cistern {
  requires transitive org.jspecify;
  requires static transitive com.google.errorprone.annotations;
  requires static jdk.jfr;
  requires HdrHistogram;
  requires org.slf4j;

  exports dev.cistern;
  exports dev.cistern.buffer;
}
