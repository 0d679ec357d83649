import org.jspecify.annotations.NullMarked;

/** Fails the JUnit Jupiter test that leaves a lease open. */
@NullMarked
module dev.cistern.junit {
  requires transitive org.jspecify;
  requires transitive org.junit.jupiter.api;
  requires dev.cistern;

  exports dev.cistern.junit;

  provides org.junit.jupiter.api.extension.Extension with
      dev.cistern.junit.LeakExtension;
}
