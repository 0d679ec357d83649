package dev.cistern.examples;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import dev.cistern.Scope;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ScopesTest {
  @TempDir Path folder;

  @Test
  void ownsANumberOfFilesKnownOnlyAtRunTime() throws IOException {
    List<Path> paths = List.of(file("a", "1"), file("b", "2"));
    List<BufferedReader> readers = new ArrayList<>();

    try (Scope scope = new Scope()) {
      for (Path path : paths) {
        scope.defer(() -> Files.delete(path));
        readers.add(scope.own(Files.newBufferedReader(path)));
      }
      merge(readers);
    }

    assertThat(folder).isEmptyDirectory();
    assertThatIOException().isThrownBy(readers.get(0)::read).withMessageContaining("closed");
  }

  private static void merge(List<BufferedReader> readers) {
    assertThat(readers.stream().flatMap(BufferedReader::lines)).containsExactly("1", "2");
  }

  @Test
  void publishesAFileWholeOrNotAtAll() throws IOException {
    Path target = folder.resolve("report");

    assertThatIOException().isThrownBy(() -> publish(folder.resolve("missing"), target));
    assertThat(folder).isEmptyDirectory();

    assertThat(publish(file("source", "text"), target)).isEqualTo(4);
    assertThat(target).hasContent("text");
  }

  private long publish(Path source, Path target) throws IOException {
    return Scope.call(
        scope -> {
          Path draft = Files.createTempFile(folder, "report", ".tmp");
          scope.onFailure(() -> Files.delete(draft));
          scope.onSuccess(() -> Files.move(draft, target, ATOMIC_MOVE));
          OutputStream out = scope.own(Files.newOutputStream(draft));
          return Files.copy(source, out);
        });
  }

  @Test
  void constructorKeepsWhatItOpened() throws IOException {
    Journal journal = new Journal(folder);
    assertThat(List.of(journal.data, journal.index)).allMatch(FileChannel::isOpen);

    journal.close();

    assertThat(List.of(journal.data, journal.index)).noneMatch(FileChannel::isOpen);
  }

  private Path file(String name, String text) throws IOException {
    return Files.writeString(folder.resolve(name), text);
  }

  static final class Journal implements AutoCloseable {
    private final FileChannel data;
    private final FileChannel index;
    private final Scope resources;

    Journal(Path folder) throws IOException {
      try (Scope scope = new Scope()) {
        data = scope.own(FileChannel.open(folder.resolve("data"), CREATE, WRITE));
        index = scope.own(FileChannel.open(folder.resolve("index"), CREATE, WRITE));
        resources = scope.transfer();
      }
    }

    @Override
    public void close() {
      resources.close();
    }
  }
}
