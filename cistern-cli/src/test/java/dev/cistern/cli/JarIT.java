package dev.cistern.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.testbed.Database;
import dev.cistern.testbed.MariaDb;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.jar.JarFile;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the packaged jar by itself, in a folder outside the checkout. */
class JarIT {
  private static final Path TARGET = Path.of("target").toAbsolutePath();
  private static final String QUICK = "bench --threads 1 --duration 300ms --json";

  @TempDir static Path folder;

  @BeforeAll
  static void copy() throws Exception {
    Files.copy(TARGET.resolve("cistern.jar"), folder.resolve("cistern.jar"));
  }

  @Test
  void runsWithNothingBesideIt() throws Exception {
    assertThat(java("", "--version").exits(0).out()).matches("cistern \\d+\\.\\d+\\S+\\s*");
    assertThat(java("", "--help").exits(0).out()).contains("bench", "plan", "doctor");
    assertThat(java("", QUICK + " --url jdbc:sqlite:x.db").exits(0).out()).contains("SQLite");
  }

  @Test
  void takesAnotherDriverFromThePath() throws Exception {
    Database db = MariaDb.shared().newDatabase().withMySqlDriver();
    String line = QUICK + " --url " + db.url() + " --user " + db.user();
    assertThat(java(db.password(), line).failure()).contains("--driver-path");
    Run run = java(db.password(), line, "--driver-path", TARGET.resolve("drivers").toString());
    assertThat(run.exits(0).json().get("recommendedSize").getAsInt()).isEqualTo(1);
  }

  @Test
  void aWatchEndsWhenItsReaderHasGone() throws Exception {
    Database db = MariaDb.shared().newDatabase();
    String line = "doctor --watch 50ms --url " + db.url() + " --user " + db.user();
    Process watch = command(db.password(), line).start();
    try {
      try (InputStream out = watch.getInputStream()) {
        assertThat(out.read()).isNotNegative();
      }
      assertThat(watch.waitFor(20, TimeUnit.SECONDS)).isTrue();
    } finally {
      watch.destroyForcibly();
    }
  }

  @Test
  void namesTheLicenceOfAllThatItBundles() throws Exception {
    String licenses = Run.of("licenses").exits(0).out();
    assertThat(licenses)
        .contains(
            find("[\\w.-]+:[\\w.-]+(?=:jar:)", Files.readString(TARGET.resolve("bundled.txt"))));
    try (JarFile jar = new JarFile(folder.resolve("cistern.jar").toFile())) {
      assertThat(find("META-INF/[\\w./]+", licenses))
          .allSatisfy(text -> assertThat(jar.getEntry(text)).as(text).isNotNull());
      assertThat(jar.stream()).noneMatch(entry -> entry.getName().startsWith("com/mysql/"));
    }
  }

  private static List<String> find(String regex, String text) {
    List<String> found =
        Pattern.compile(regex).matcher(text).results().map(MatchResult::group).toList();
    assertThat(found).isNotEmpty();
    return found;
  }

  private static Run java(String password, String line, String... more) throws Exception {
    Path out = folder.resolve("out");
    Path err = folder.resolve("err");
    ProcessBuilder process = command(password, line, more);
    int exitCode =
        process.redirectOutput(out.toFile()).redirectError(err.toFile()).start().waitFor();
    return new Run(exitCode, Files.readString(out), Files.readString(err));
  }

  private static ProcessBuilder command(String password, String line, String... more) {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-XX:TieredStopAtLevel=1", "-jar", "cistern.jar"));
    command.addAll(List.of(line.split(" ", -1)));
    command.addAll(List.of(more));
    ProcessBuilder process = new ProcessBuilder(command).directory(folder.toFile());
    process.environment().put("CISTERN_PASSWORD", password);
    process.environment().remove("JAVA_TOOL_OPTIONS");
    return process;
  }
}
