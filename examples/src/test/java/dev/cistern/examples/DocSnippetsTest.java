package dev.cistern.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Keeps the manual honest: its Java is the Java that this module compiles and runs. */
class DocSnippetsTest {
  private static final Pattern JAVA_BLOCK =
      Pattern.compile("^[ \\t]*```java\\s*?$(.*?)^[ \\t]*```", Pattern.MULTILINE | Pattern.DOTALL);

  @Test
  void everyJavaBlockInTheDocsStandsInAnExample() throws IOException {
    List<List<String>> sources = new ArrayList<>();
    for (Path source : files(Path.of(""), Integer.MAX_VALUE, ".java")) {
      sources.add(code(Files.readString(source)));
    }
    List<Path> pages = new ArrayList<>(files(Path.of("../docs"), 1, ".md"));
    pages.addAll(files(Path.of(".."), 1, "README.md"));

    List<String> strays = new ArrayList<>();
    for (Path page : pages) {
      strays(Files.readString(page), sources).forEach(block -> strays.add(page + ":" + block));
    }

    assertThat(pages).isNotEmpty();
    assertThat(strays).as("blocks that stand in no source file under examples").isEmpty();
  }

  @Test
  void onlyIndentationImportsAndBlankLinesMayDiffer() {
    List<List<String>> sources = List.of(code("  a();\n\n  b();\n  c();"));

    assertThat(strays("```java\r\nimport x.Y;\r\n\r\na();\r\nb();\r\n```", sources)).isEmpty();
    assertThat(strays("```java\na();\nc();\n```\n```sh\nls\n```\n  ```java\nb(1);\n  ```", sources))
        .containsExactly("\na();\nc();\n", "\nb(1);\n");
  }

  private static List<String> strays(String page, List<List<String>> sources) {
    return JAVA_BLOCK
        .matcher(page)
        .results()
        .map(match -> match.group(1))
        .filter(
            block ->
                sources.stream().allMatch(s -> Collections.indexOfSubList(s, code(block)) == -1))
        .toList();
  }

  private static List<String> code(String text) {
    return text.lines()
        .map(String::strip)
        .filter(line -> !line.isEmpty() && !line.startsWith("import "))
        .toList();
  }

  private static List<Path> files(Path root, int depth, String suffix) throws IOException {
    try (Stream<Path> paths = Files.walk(root, depth)) {
      return paths.filter(path -> path.toString().endsWith(suffix)).toList();
    }
  }
}
