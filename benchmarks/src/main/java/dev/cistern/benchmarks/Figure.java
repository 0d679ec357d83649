package dev.cistern.benchmarks;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.Collection;

/** The median of some forks, and their range: for five, a 94% confidence interval of the median. */
public record Figure(double median, double low, double high) {
  /** Summarises one value from each fork. */
  public static Figure of(Collection<Double> values) {
    double[] sorted = values.stream().mapToDouble(Double::doubleValue).sorted().toArray();
    int last = sorted.length - 1;
    return new Figure((sorted[last / 2] + sorted[(last + 1) / 2]) / 2, sorted[0], sorted[last]);
  }

  /** Returns the ratio of the medians, as "2.31x". */
  public String ratioTo(Figure other) {
    return round(median / other.median) + "x";
  }

  /** Returns a number with three significant digits. */
  public static String round(double value) {
    return BigDecimal.valueOf(value).round(new MathContext(3)).stripTrailingZeros().toPlainString();
  }

  @Override
  public String toString() {
    return "%s (%s-%s)".formatted(round(median), round(low), round(high));
  }
}
