package dev.cistern.benchmarks.overload;

import com.google.errorprone.annotations.FormatMethod;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Draws answers in time against offered load as SVG, in panels side by side. */
final class Chart {
  private static final List<String> COLOURS = List.of("#0072b2", "#d55e00", "#e69f00", "#009e73");
  private static final List<String> DASHES = List.of("none", "2 3", "7 3", "7 3 2 3");
  private static final int PANEL = 380;
  private static final int MOST_LOAD = 5;
  private static final int MOST_ANSWERS = 100;

  private final StringBuilder svg = new StringBuilder();
  private int panels;

  /** Takes each line's label, and its answers a second at each of the loads. */
  void addPanel(String title, List<Double> loads, Map<String, List<Double>> lines) {
    add("<g transform='translate(%d)'>", PANEL * panels++);
    add("<text x='%.0f' y='20' font-weight='bold'>%s</text>", x(0), title);
    for (int answers = 0; answers <= MOST_ANSWERS; answers += 25) {
      add("<path d='M%.0f %.0fH%.0f' stroke='#ddd'/>", x(0), y(answers), x(MOST_LOAD));
      add("<text x='%.0f' y='%.0f' text-anchor='end'>%d</text>", x(0) - 6, y(answers) + 4, answers);
    }
    for (int load = 0; load <= MOST_LOAD; load++) {
      add("<text x='%.0f' y='%.0f' text-anchor='middle'>%dx</text>", x(load), y(0) + 16, load);
    }
    add(
        "<text x='%.0f' y='%.0f' text-anchor='middle'>offered load, times capacity</text>",
        x(MOST_LOAD / 2.0), y(0) + 34);
    add(
        "<text transform='translate(16 %.0f) rotate(-90)' text-anchor='middle'>answers in time a second</text>",
        y(MOST_ANSWERS / 2.0));
    List<String> labels = List.copyOf(lines.keySet());
    lines.forEach((label, answers) -> addLine(labels.indexOf(label), label, loads, answers));
    add("</g>");
  }

  void write(Path file) throws IOException {
    Files.writeString(
        file,
        "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='310' font-family='sans-serif' font-size='12'>\n<rect width='100%%' height='100%%' fill='white'/>\n%s</svg>\n"
            .formatted(PANEL * panels, svg));
  }

  private void addLine(int number, String label, List<Double> loads, List<Double> answers) {
    String style =
        "fill='none' stroke-width='2' stroke='%s' stroke-dasharray='%s'"
            .formatted(COLOURS.get(number), DASHES.get(number));
    String points =
        IntStream.range(0, loads.size())
            .mapToObj(i -> Math.round(x(loads.get(i))) + "," + Math.round(y(answers.get(i))))
            .collect(Collectors.joining(" "));
    add("<polyline points='%s' %s/>", points, style);
    if (panels == 1) {
      int left = 20 + 185 * number;
      add("<path d='M%d 295h24' %s/><text x='%d' y='299'>%s</text>", left, style, left + 30, label);
    }
  }

  private static double x(double load) {
    return 55 + 300 * load / MOST_LOAD;
  }

  private static double y(double answers) {
    return 240 - 200 * answers / MOST_ANSWERS;
  }

  @FormatMethod
  private void add(String format, Object... values) {
    svg.append(String.format(Locale.ROOT, format, values)).append('\n');
  }
}
