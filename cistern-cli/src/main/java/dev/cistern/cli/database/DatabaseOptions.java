package dev.cistern.cli.database;

import dev.cistern.cli.common.Durations;
import dev.cistern.cli.common.Environment;
import dev.cistern.cli.common.Failure;
import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Driver;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The options with which every command reaches a database. */
public final class DatabaseOptions {
  @Spec(Spec.Target.MIXEE)
  private @Nullable CommandSpec command;

  @Option(
      names = "--url",
      paramLabel = "URL",
      description = "The database, such as jdbc:postgresql://host:5432/name.")
  private @Nullable String url;

  @Option(
      names = {"--user", "--username"},
      paramLabel = "NAME",
      description =
          "The user to log in as. The password comes from CISTERN_PASSWORD, PGPASSWORD or"
              + " MYSQL_PWD, or else from a prompt.")
  private @Nullable String user;

  @Option(names = "--password", hidden = true, arity = "0..1")
  private @Nullable String password;

  @Option(
      names = "--driver-path",
      paramLabel = "PATH",
      description = "Jars, or folders of jars, with a JDBC driver that is not bundled.")
  private List<String> driverPath = new ArrayList<>();

  @Option(
      names = "--timeout",
      paramLabel = "TIME",
      converter = Durations.Seconds.class,
      description = "How long to wait for the database (default: 10s).")
  private Duration timeout = Duration.ofSeconds(10);

  public boolean isGiven() {
    return url != null;
  }

  /** Returns the database that the options name. */
  public Target target() {
    if (url == null) {
      throw new Failure("--url is missing. Give one like jdbc:postgresql://host:5432/name.");
    }
    return target(url);
  }

  /** Returns the database at the given URL, reached with the other options. */
  public Target target(String location) {
    if (password != null) {
      throw new Failure(
          "--password would show in the list of processes. Set CISTERN_PASSWORD instead.");
    }
    Address given = Address.parse(location);
    Address address =
        new Address(
            given.url(),
            user != null ? user : given.user(),
            given.password() != null ? given.password() : passwordFor(given.scheme()));
    return new Target(address, driverFor(address), timeout);
  }

  private @Nullable String passwordFor(String scheme) {
    Map<String, String> environment = Environment.of(Objects.requireNonNull(command));
    String customary =
        switch (scheme) {
          case "postgresql" -> environment.get("PGPASSWORD");
          case "mariadb", "mysql" -> environment.get("MYSQL_PWD");
          default -> null;
        };
    return environment.getOrDefault("CISTERN_PASSWORD", customary);
  }

  private Driver driverFor(Address address) {
    try {
      ClassLoader loader = new URLClassLoader(driverJars(), getClass().getClassLoader());
      for (Driver driver : ServiceLoader.load(Driver.class, loader)) {
        if (driver.acceptsURL(address.url())) {
          return driver;
        }
      }
    } catch (IOException | SQLException | ServiceConfigurationError | LinkageError e) {
      throw new Failure("cannot load a driver from --driver-path: %s", address.mask(e.toString()));
    }
    String fix =
        switch (address.scheme()) {
          case "postgresql", "postgres" -> "Write it like jdbc:postgresql://host:5432/name.";
          case "mysql" -> "Write jdbc:mariadb: instead, or give MySQL's jar with --driver-path.";
          default ->
              "Those for postgresql, mariadb, h2 and sqlite are bundled; give another's jar with"
                  + " --driver-path.";
        };
    throw new Failure("no driver accepts %s. %s", address, fix);
  }

  private URL[] driverJars() throws IOException {
    List<URL> jars = new ArrayList<>();
    for (String entry : String.join(File.pathSeparator, driverPath).split(File.pathSeparator, -1)) {
      if (entry.isEmpty()) {
        continue;
      }
      Path path = Path.of(entry);
      if (!Files.exists(path)) {
        throw new Failure("--driver-path names %s, which does not exist.", path);
      }
      try (Stream<Path> files = Files.isDirectory(path) ? Files.list(path) : Stream.of(path)) {
        for (Path file : files.sorted().toList()) {
          jars.add(file.toUri().toURL());
        }
      }
    }
    return jars.toArray(URL[]::new);
  }
}
