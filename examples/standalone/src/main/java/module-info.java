import org.jspecify.annotations.NullMarked;

@NullMarked
module dev.cistern.examples.standalone {
  requires dev.cistern.http;
  requires dev.cistern.jdbc;
  requires dev.cistern.micrometer;
  requires jdk.httpserver;
}
