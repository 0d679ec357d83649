import org.jspecify.annotations.NullMarked;

/** A JDBC connection pool. */
@NullMarked
@SuppressWarnings("requires-automatic") // MySQL's driver has no module descriptor.
module dev.cistern.jdbc {
  requires transitive dev.cistern;
  requires transitive java.sql;
  requires java.management;
  requires transitive java.naming;
  requires org.slf4j;
  requires static mysql.connector.j;

  exports dev.cistern.jdbc;

  // Drivers instantiate the socket factory by its name.
  opens dev.cistern.jdbc.internal.driver;
  // JMX calls the beans by reflection.
  opens dev.cistern.jdbc.internal.jmx;
}
