package dev.cistern.examples;

import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The public API is what {@code api/} records. Records may only grow. */
class ApiTest {
  @ParameterizedTest
  @ValueSource(strings = {"core", "jdbc", "http", "junit", "micrometer", "opentelemetry"})
  void libraryKeepsItsApi(String module) throws Exception {
    List<String> packages =
        module.equals("core")
            ? List.of("dev.cistern", "dev.cistern.buffer")
            : List.of("dev.cistern." + module);
    Path sources = Path.of("../cistern-" + module, "src/main/java");

    expectRecorded(module, ApiListing.ofPackages(sources, packages));
  }

  /** Applications name these to exclude them or to order their own around them. */
  @Test
  void starterKeepsItsAutoConfigurations() throws IOException {
    Path imports =
        Path.of(
            "../cistern-spring-boot-starter/src/main/resources/META-INF/spring",
            "org.springframework.boot.autoconfigure.AutoConfiguration.imports");

    expectRecorded("spring-boot-starter", new TreeSet<>(Files.readAllLines(imports)));
  }

  @Test
  void removalsAndNewAbstractMethodsBreakButOtherAdditionsDoNot() {
    Set<String> before = listing(Before.class);

    assertThat(breaks(before, listing(Grown.class))).isEmpty();
    assertThat(breaks(before, listing(Retyped.class)))
        .containsExactlyInAnyOrder(
            "gone: Hook: default int size()", "must be implemented: Hook: abstract long size()");
  }

  private static void expectRecorded(String module, Set<String> now) throws IOException {
    Path file = Path.of("../api", "cistern-" + module + ".txt");
    List<String> recorded = Files.readAllLines(file);

    assertThat(breaks(recorded, now)).as("changes that break users' programs").isEmpty();
    if (Boolean.getBoolean("api.record")) {
      Files.write(file, now);
    } else {
      assertThat(now)
          .as("new API, to be kept for ever: hide it, or run this test with -Dapi.record")
          .isSubsetOf(recorded);
    }
  }

  private static List<String> breaks(Collection<String> recorded, Set<String> now) {
    Set<String> types = recorded.stream().map(ApiTest::typeOf).collect(toSet());
    return Stream.concat(
            recorded.stream().filter(line -> !now.contains(line)).map(line -> "gone: " + line),
            now.stream()
                .filter(line -> !recorded.contains(line) && types.contains(typeOf(line)))
                .filter(line -> line.matches(".*: (protected )?abstract .*\\(.*"))
                .map(line -> "must be implemented: " + line))
        .toList();
  }

  private static String typeOf(String line) {
    return line.replaceFirst(":.*", "");
  }

  private static Set<String> listing(Class<?> version) {
    return ApiListing.of(version).stream()
        .map(line -> line.replace(version.getName(), "Hook"))
        .collect(toSet());
  }

  public interface Before {
    default int size() {
      return 0;
    }
  }

  public interface Grown {
    default int size() {
      return 0;
    }

    default void clear() {}
  }

  public interface Retyped {
    long size();
  }
}
