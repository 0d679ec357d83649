package dev.cistern.examples;

import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Holds the shipped bytecode to the diagram in {@code docs/architecture.md}. */
class PackageGraphTest {
  private static final Set<String> SHARED = Set.of("core.access", "core.monitor", "core.util");

  private static final Set<String> FOR_HTTP2 = Set.of("http.spi", "http.call", "http.socket");

  /** The module of each top-level class. */
  private static final Map<String, String> MODULES = new HashMap<>();

  private static final Set<Use> USES = new HashSet<>();
  private static Diagram diagram;

  private record Use(String from, String to) {}

  @BeforeAll
  static void read() throws IOException {
    diagram = new Diagram(Files.readString(Path.of("../docs/architecture.md")));
    List<String> arguments = new ArrayList<>(List.of("-v", "-filter:none"));
    for (String module : ModuleGraphTest.modules()) {
      Path classes = Path.of("../cistern-" + module, "target/classes");
      try (Stream<Path> files = Files.walk(classes)) {
        for (Path file : files.filter(f -> f.toString().matches(".*/[\\w$]+\\.class")).toList()) {
          String name = classes.relativize(file).toString().replace('/', '.');
          MODULES.put(name.replaceFirst("(\\$.*)?\\.class", ""), module.replaceFirst("-.*", ""));
          arguments.add(file.toString());
        }
      }
    }
    StringWriter out = new StringWriter();
    PrintWriter writer = new PrintWriter(out);
    ToolProvider jdeps = ToolProvider.findFirst("jdeps").orElseThrow();
    assertThat(jdeps.run(writer, writer, arguments.toArray(String[]::new))).as("%s", out).isZero();
    matches("(dev\\.cistern[\\w.]+)\\S* +-> (dev\\.cistern[\\w.]+)", out.toString())
        .forEach(match -> USES.add(new Use(match.group(1), match.group(2))));
    assertThat(USES).hasSizeGreaterThan(MODULES.size());
  }

  @Test
  void theDiagramShowsEveryPackageAndNoOther() {
    assertThat(new TreeSet<>(diagram.arrows.keySet()))
        .as("the boxes in docs/architecture.md")
        .hasSameElementsAs(MODULES.keySet().stream().map(PackageGraphTest::box).toList());
  }

  @Test
  void theDiagramHasNoCycle() {
    assertThat(diagram.arrows.keySet()).noneMatch(box -> diagram.below(box).contains(box));
  }

  @Test
  void aPackageUsesOnlyWhatItsArrowsLeadTo() {
    assertThat(USES)
        .filteredOn(use -> MODULES.get(use.from).equals(MODULES.get(use.to)))
        .filteredOn(use -> !box(use.from).equals(box(use.to)))
        .filteredOn(use -> !diagram.below(box(use.from)).contains(box(use.to)))
        .as("uses against the arrows in docs/architecture.md")
        .isEmpty();
  }

  @Test
  void modulesShareOnlyThreeInternalPackagesAndTheToolUsesNone() {
    assertThat(USES)
        .filteredOn(use -> !MODULES.get(use.from).equals(MODULES.get(use.to)))
        .filteredOn(use -> use.to.contains(".internal."))
        .filteredOn(
            use -> !MODULES.get(use.from).equals("http2") || !FOR_HTTP2.contains(box(use.to)))
        .isNotEmpty()
        .allMatch(use -> SHARED.contains(box(use.to)) && !MODULES.get(use.from).equals("cli"));
  }

  @Test
  void noTwoClassesShareAName() {
    assertThat(MODULES.keySet().stream().collect(groupingBy(PackageGraphTest::lastPart)).values())
        .filteredOn(namesakes -> namesakes.size() > 1)
        .isEmpty();
  }

  @Test
  void arrowsChainAndFanOut() {
    Diagram small = new Diagram("m.a[\"A, B\"] --> m.b & m.c --> m.d\nm.d --> m.b\nm.e");

    assertThat(small.below("m.a")).containsOnly("m.b", "m.c", "m.d");
    assertThat(small.below("m.b")).containsOnly("m.b", "m.d");
    assertThat(small.below("m.e")).isEmpty();
    assertThat(small.members).containsOnly(Map.entry("m.A", "m.a"), Map.entry("m.B", "m.a"));
  }

  /** A class in a module's root package is in the box that lists it, or else in {@code api}. */
  private static String box(String className) {
    String module = MODULES.get(className);
    String inside = lastPart(className.substring(0, className.lastIndexOf('.')));
    return inside.equals(module) || inside.equals("cistern")
        ? diagram.members.getOrDefault(module + "." + lastPart(className), module + ".api")
        : diagram.members.getOrDefault(module + "." + inside, module + "." + inside);
  }

  private static String lastPart(String name) {
    return name.substring(name.lastIndexOf('.') + 1);
  }

  private static Stream<MatchResult> matches(String regex, String text) {
    return Pattern.compile(regex).matcher(text).results();
  }

  /** Mermaid's lines of the form {@code m.a["Member, Member"] --> m.b & m.c --> m.d}. */
  private static final class Diagram {
    private static final String BOX = "((\\w+)\\.\\w+)(?:\\[\"([^\"]*)\"])?";

    final Map<String, Set<String>> arrows = new HashMap<>();
    final Map<String, String> members = new HashMap<>();

    Diagram(String page) {
      String line = " *%1$s(?: (?:&|-->) %1$s)*".formatted(BOX);
      page.lines().filter(text -> text.matches(line)).forEach(this::readLine);
    }

    private void readLine(String line) {
      List<String> before = List.of();
      for (String step : line.split("-->", -1)) {
        List<String> boxes = matches(BOX, step).map(this::readBox).toList();
        before.forEach(box -> arrows.get(box).addAll(boxes));
        before = boxes;
      }
    }

    private String readBox(MatchResult box) {
      arrows.putIfAbsent(box.group(1), new HashSet<>());
      matches("\\w+", box.group(3) == null ? "" : box.group(3))
          .forEach(member -> members.put(box.group(2) + "." + member.group(), box.group(1)));
      return box.group(1);
    }

    Set<String> below(String box) {
      Set<String> reached = new HashSet<>();
      Deque<String> next = new ArrayDeque<>(arrows.getOrDefault(box, Set.of()));
      while (!next.isEmpty()) {
        String found = next.pop();
        if (reached.add(found)) {
          next.addAll(arrows.get(found));
        }
      }
      return reached;
    }
  }
}
