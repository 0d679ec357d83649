package dev.cistern.testbed;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.opentest4j.TestAbortedException;

class ServerProcessTest {
  @Test
  void aMissingProgramSkipsTheTestButFailsUnderCi() {
    assertThatThrownBy(() -> Programs.find(Map.of(), "no-such-server", "its-package"))
        .isExactlyInstanceOf(TestAbortedException.class)
        .hasMessageContaining("apt-get install its-package");
    assertThatThrownBy(() -> Programs.find(Map.of("CI", "true"), "no-such-server", "its-package"))
        .isExactlyInstanceOf(IllegalStateException.class);
  }

  @Test
  void aServerThatDiesAtStartShowsItsOutputAndIsCleanedUp() {
    ServerProcess server = new ServerProcess("broken", "TERM");
    try (server) {
      assertThatThrownBy(() -> server.start(List.of("sh", "-c", "echo bad config")))
          .hasMessageContaining("bad config");
    }
    assertThat(server.folder()).doesNotExist();
  }

  @ParameterizedTest
  @ValueSource(strings = {"TERM", "KILL"})
  void nothingOutlivesTheJvm(String signal) throws Exception {
    Process jvm =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-cp",
                System.getProperty("java.class.path"),
                Forgetful.class.getName())
            .start();
    Path folder = Path.of(jvm.inputReader().readLine());
    List<ProcessHandle> children = jvm.children().toList();
    assertThat(folder).exists();
    assertThat(children).isNotEmpty();

    ServerProcess.signal(jvm.pid(), signal);

    // An orphan that has ended but is not yet reaped has no command.
    await().until(() -> children.stream().allMatch(child -> child.info().command().isEmpty()));
    await().until(() -> Files.notExists(folder));
  }

  static final class Forgetful {
    public static void main(String[] arguments) throws Exception {
      ServerProcess server = new ServerProcess("forgotten", "TERM");
      server.start(List.of("sleep", "600"), () -> true);
      System.out.println(server.folder());
      System.in.read();
    }
  }
}
