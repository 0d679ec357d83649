package dev.cistern.examples;

import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.xml.parsers.DocumentBuilderFactory;
import javax.xml.xpath.XPathConstants;
import javax.xml.xpath.XPathFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.w3c.dom.Document;
import org.w3c.dom.NodeList;

/** Dependencies between the published modules point down only. */
class ModuleGraphTest {
  private static final Map<String, Set<String>> BELOW =
      Map.of(
          "core", Set.of(),
          "jdbc", Set.of("core"),
          "http", Set.of("core"),
          "http2", Set.of("http"),
          "junit", Set.of("core"),
          "micrometer", Set.of("core"),
          "opentelemetry", Set.of("core"),
          "spring-boot-starter", Set.of("core", "jdbc", "http", "micrometer", "opentelemetry"),
          "cli", Set.of("core", "jdbc", "http", "http2"));

  static Set<String> modules() {
    return BELOW.keySet();
  }

  private static List<String> libraries() {
    return modules().stream().filter(module -> !module.equals("cli")).toList();
  }

  @ParameterizedTest
  @MethodSource("modules")
  void dependsOnlyOnModulesBelowIt(String module) throws Exception {
    Set<String> used =
        select(
            module, "/project/dependencies/dependency[groupId='dev.cistern'][not(scope='test')]");

    assertThat(used).isSubsetOf(BELOW.get(module));
    assertThat(used.isEmpty()).isEqualTo(module.equals("core"));
  }

  @Test
  void everyModuleHasAPlaceAndEveryLibraryIsInTheBom() throws Exception {
    try (Stream<Path> folders = Files.list(Path.of(".."))) {
      assertThat(folders.map(folder -> folder.getFileName().toString()))
          .filteredOn(name -> name.startsWith("cistern-") && !name.equals("cistern-bom"))
          .map(ModuleGraphTest::shorten)
          .containsExactlyInAnyOrderElementsOf(modules());
    }
    assertThat(select("bom", "//dependencyManagement//dependency"))
        .containsExactlyInAnyOrderElementsOf(libraries());
  }

  @ParameterizedTest
  @ValueSource(strings = {"core", "jdbc", "http", "junit", "micrometer", "opentelemetry"})
  void exportsItsApiToEveryoneAndNothingElse(String module) throws IOException {
    String descriptor = Files.readString(folder(module).resolve("src/main/java/module-info.java"));
    Stream<String> exports =
        Pattern.compile("(?m)^\\s*exports\\s+(\\S+);")
            .matcher(descriptor)
            .results()
            .map(match -> match.group(1));

    assertThat(exports)
        .containsExactlyInAnyOrderElementsOf(
            module.equals("core")
                ? List.of("dev.cistern", "dev.cistern.buffer")
                : List.of("dev.cistern." + module));
  }

  /** It works by being present, so there is no API to record. */
  @Test
  void http2ExportsNothing() throws IOException {
    assertThat(folder("http2").resolve("src/main/java/module-info.java"))
        .content()
        .doesNotContain("exports");
  }

  private static Set<String> select(String module, String dependencies) throws Exception {
    Document pom =
        DocumentBuilderFactory.newInstance()
            .newDocumentBuilder()
            .parse(folder(module).resolve("pom.xml").toFile());
    NodeList names =
        (NodeList)
            XPathFactory.newInstance()
                .newXPath()
                .evaluate(dependencies + "/artifactId", pom, XPathConstants.NODESET);
    return IntStream.range(0, names.getLength())
        .mapToObj(i -> shorten(names.item(i).getTextContent()))
        .collect(toSet());
  }

  private static Path folder(String module) {
    return Path.of("..", "cistern-" + module);
  }

  private static String shorten(String artifact) {
    return artifact.replace("cistern-", "");
  }
}
