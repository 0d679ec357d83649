package dev.cistern.cli.bench;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.stream.IntStream;

/** The outcome as one HTML page, which loads nothing and runs nothing. */
final class Page {
  private static final String STYLE =
      """
      :root { color-scheme: light dark; --ink: #1c2430; --dim: #5b6675; --line: #d9dee5;
        --paper: #fff; --mark: #e0f2e6; --first: #1668b8; --second: #c2570c }
      @media (prefers-color-scheme: dark) { :root { --ink: #e6e9ee; --dim: #9ba6b4; --line: #38414d;
        --paper: #151a21; --mark: #1d3a29; --first: #69b1f5; --second: #f5a05c } }
      body { font: 16px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper);
        max-width: 60rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
      h1 { margin-bottom: 0 }
      .dim { color: var(--dim) }
      .charts { display: grid; gap: 1.5rem; margin: 2rem 0;
        grid-template-columns: repeat(auto-fit, minmax(min(22rem, 100%), 1fr)) }
      figure { margin: 0 }
      figcaption { font-weight: 600 }
      .key { font-weight: 400; margin-left: .6em }
      .key::before { content: "\\25CF  " }
      .first { color: var(--first) }
      .second { color: var(--second) }
      .second polyline { stroke-dasharray: 6 3 }
      text { fill: var(--dim); font-size: 12px }
      circle { fill: currentColor }
      polyline { fill: none; stroke: currentColor; stroke-width: 2 }
      .grid { stroke: var(--line) }
      .chosen { fill: var(--mark); background: var(--mark) }
      .scroll { overflow-x: auto }
      table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
      th, td { text-align: right; padding: .3rem .7rem; white-space: nowrap;
        border-bottom: 1px solid var(--line) }
      """;

  private Page() {}

  /** The row with the index {@code chosen}, if any, is marked. */
  static String of(
      String title,
      String setting,
      String text,
      String charts,
      List<String> headings,
      List<List<String>> cells,
      int chosen) {
    String rows =
        IntStream.range(0, cells.size())
            .mapToObj(i -> row("td", cells.get(i), i == chosen))
            .collect(joining("\n"));
    return """
        <!doctype html>
        <html lang="en">
        <meta charset="utf-8">
        <meta name="viewport" content="width=device-width, initial-scale=1">
        <title>%1$s - cistern bench</title>
        <style>%2$s</style>
        <h1>%1$s</h1>
        <p class="dim">%3$s</p>
        <p>%4$s</p>
        <div class="charts">%5$s</div>
        <div class="scroll"><table>%6$s%7$s</table></div>
        <p class="dim">Latency includes the wait for a connection. Without a pool, the wait is the
        time to connect.</p>
        </html>
        """
        .formatted(
            title, STYLE, escape(setting), escape(text), charts, row("th", headings, false), rows);
  }

  private static String row(String tag, List<String> cells, boolean chosen) {
    return cells.stream()
        .map(cell -> "<" + tag + ">" + escape(cell) + "</" + tag + ">")
        .collect(joining("", chosen ? "<tr class=\"chosen\">" : "<tr>", "</tr>"));
  }

  /** For the content of an element; nothing from outside goes into an attribute. */
  private static String escape(String text) {
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;");
  }
}
