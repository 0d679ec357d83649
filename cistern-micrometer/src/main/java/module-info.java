import org.jspecify.annotations.NullMarked;

/** Micrometer meters for any pool. */
@NullMarked
@SuppressWarnings({"requires-automatic", "requires-transitive-automatic"}) // Micrometer's jar.
module dev.cistern.micrometer {
  requires transitive dev.cistern;
  requires transitive micrometer.core;
  requires java.sql;

  exports dev.cistern.micrometer;
}
