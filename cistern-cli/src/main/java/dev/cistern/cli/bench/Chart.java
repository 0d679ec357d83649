package dev.cistern.cli.bench;

import static dev.cistern.cli.common.Text.format;

import dev.cistern.cli.common.Durations;
import java.util.List;
import java.util.function.Function;

/**
 * Curves over pool sizes or rates, as SVG. Those are evenly spaced, and the scale starts at zero.
 */
final class Chart {
  private static final int LEFT = 64;
  private static final int RIGHT = 430;
  private static final int TOP = 14;
  private static final int BOTTOM = 220;
  private static final int MOST_LABELS = 12;

  /** One curve. Its style is a class of the page. */
  record Curve(String name, String style, List<Double> values) {
    static <T> Curve of(String name, String style, List<T> results, Function<T, Double> value) {
      return new Curve(name, style, results.stream().map(value).toList());
    }
  }

  private final List<Integer> steps;
  private final List<Curve> curves;
  private final double tick;
  private final int ticks;
  private final StringBuilder svg = new StringBuilder();

  private Chart(List<Integer> steps, List<Curve> curves) {
    this.steps = steps;
    this.curves = curves;
    double highest = curves.stream().flatMap(c -> c.values().stream()).reduce(1e-3, Math::max);
    double power = Math.pow(10, Math.floor(Math.log10(highest)));
    this.tick = power * (highest > 5 * power ? 2 : highest > 2 * power ? 1 : 0.5);
    this.ticks = (int) Math.ceil(highest / tick);
  }

  static String figure(
      String title, String axis, List<Integer> steps, int chosen, Curve... curves) {
    Chart chart = new Chart(steps, List.of(curves));
    chart.drawAxes(axis, chosen);
    chart.curves.forEach(chart::draw);
    StringBuilder legend = new StringBuilder();
    for (Curve curve : curves.length > 1 ? chart.curves : List.<Curve>of()) {
      legend.append(format(" <span class=\"key %s\">%s</span>", curve.style(), curve.name()));
    }
    return format(
        "<figure><figcaption>%1$s%2$s</figcaption>"
            + "<svg viewBox=\"0 0 440 262\" role=\"img\" aria-label=\"%1$s by %4$s\">%3$s"
            + "</svg></figure>",
        title, legend, chart.svg, axis);
  }

  private void drawAxes(String axis, int chosen) {
    for (int i = 0; i < steps.size(); i++) {
      if (i == chosen) {
        svg.append(
            format(
                "<rect class=\"chosen\" x=\"%.1f\" y=\"%d\" width=\"20\" height=\"%d\"/>",
                x(i) - 10, TOP, BOTTOM - TOP));
      }
      if (i % (steps.size() / MOST_LABELS + 1) == 0) {
        label(x(i), BOTTOM + 17, "middle", steps.get(i).toString());
      }
    }
    label((LEFT + RIGHT) / 2.0, BOTTOM + 36, "middle", axis);
    for (int i = 0; i <= ticks; i++) {
      double value = i * tick;
      svg.append(format("<path class=\"grid\" d=\"M%d %.1fH%d\"/>", LEFT, y(value), RIGHT));
      label(LEFT - 6, y(value) + 4, "end", Measurement.rate(value));
    }
  }

  private void draw(Curve curve) {
    StringBuilder points = new StringBuilder();
    svg.append(format("<g class=\"%s\">", curve.style()));
    for (int i = 0; i < steps.size(); i++) {
      double value = curve.values().get(i);
      points.append(format("%.1f,%.1f ", x(i), y(value)));
      svg.append(
          format(
              "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3.5\"><title>%s: %s</title></circle>",
              x(i), y(value), curve.name(), Durations.digits(value)));
    }
    svg.append(format("<polyline points=\"%s\"/></g>", points));
  }

  private void label(double x, double y, String anchor, String text) {
    svg.append(
        format("<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">%s</text>", x, y, anchor, text));
  }

  private double x(int index) {
    return LEFT + (RIGHT - LEFT) * (index + 0.5) / steps.size();
  }

  private double y(double value) {
    return BOTTOM - (BOTTOM - TOP) * value / (ticks * tick);
  }
}
