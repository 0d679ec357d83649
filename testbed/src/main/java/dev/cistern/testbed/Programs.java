package dev.cistern.testbed;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.stream.Stream;
import org.opentest4j.TestAbortedException;

/** Finds installed server programs. */
public final class Programs {
  private Programs() {}

  /**
   * Returns the program from {@code folders}, the {@code PATH} or {@code /usr/sbin}. If it is not
   * installed the calling test is skipped, or under {@code CI=true} fails.
   */
  public static Path find(String program, String debianPackage, Path... folders) {
    return find(System.getenv(), program, debianPackage, folders);
  }

  static Path find(Map<String, String> env, String program, String debianPackage, Path... folders) {
    String path = env.getOrDefault("PATH", "/usr/bin") + File.pathSeparator + "/usr/sbin";
    return Stream.concat(
            Arrays.stream(folders), Arrays.stream(path.split(File.pathSeparator)).map(Path::of))
        .map(folder -> folder.resolve(program))
        .filter(Files::isExecutable)
        .findFirst()
        .orElseThrow(() -> missing(env, program, "On Debian: apt-get install " + debianPackage));
  }

  /** Returns a program of a server that {@code scripts/install-servers all} installs. */
  static Path findCached(String server, String program) {
    Path file = cache().resolve(server).resolve("bin").resolve(program);
    if (!Files.isExecutable(file)) {
      throw missing(System.getenv(), server, "Run: scripts/install-servers all");
    }
    return file;
  }

  /** The same folder as in the script. Under root, servers run as a user who cannot enter /root. */
  private static Path cache() {
    if (System.getProperty("user.name").equals("root")) {
      return Path.of("/var/cache/cistern");
    }
    String xdg = System.getenv().getOrDefault("XDG_CACHE_HOME", "");
    String home = System.getenv().getOrDefault("HOME", System.getProperty("user.home"));
    return xdg.isEmpty() ? Path.of(home, ".cache", "cistern") : Path.of(xdg, "cistern");
  }

  private static RuntimeException missing(Map<String, String> env, String what, String advice) {
    String message = what + " is not installed. " + advice;
    return Boolean.parseBoolean(env.get("CI"))
        ? new IllegalStateException(message)
        : new TestAbortedException(message);
  }
}
