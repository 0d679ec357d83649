package dev.cistern.spring.it;

/** The connection details that a test container would supply. */
class Container {
  public String getJdbcUrl() {
    return "jdbc:h2:mem:container";
  }

  public String getUsername() {
    return "guest";
  }

  public String getPassword() {
    return "guest";
  }
}
