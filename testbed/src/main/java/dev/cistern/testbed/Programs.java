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
        .orElseThrow(
            () -> {
              String message =
                  "%s is not installed. On Debian: apt-get install %s"
                      .formatted(program, debianPackage);
              return Boolean.parseBoolean(env.get("CI"))
                  ? new IllegalStateException(message)
                  : new TestAbortedException(message);
            });
  }
}
