package dev.cistern;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/**
 * Runs {@link Races} briefly. {@code -Deffort=N} runs N times as long; {@code -Drace} picks one.
 */
@Timeout(3600)
class RacesTest {
  @Test
  void noRaceHasAForbiddenOutcome(@TempDir Path folder) throws Exception {
    Process jcstress =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-cp",
                System.getProperty("java.class.path"),
                "org.openjdk.jcstress.Main",
                "-t",
                "Races." + System.getProperty("race", ""),
                "-v",
                "-c",
                "2",
                "-f",
                "1",
                "-fsm",
                "1",
                "-sc",
                "false",
                "-af",
                "NONE",
                "-jvmArgs",
                "-XX:+UseSerialGC",
                "-iters",
                String.valueOf(2 * Integer.getInteger("effort", 1)),
                "-time",
                "500")
            .directory(folder.toFile())
            .redirectErrorStream(true)
            .start();
    String report = new String(jcstress.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    System.out.println(report);

    assertThat(jcstress.waitFor()).as(report).isZero();
    assertThat(report).contains("[OK] dev.cistern.Races.");
  }
}
