package dev.cistern.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.cistern.testbed.Database;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** One run of the tool in this JVM. */
public record Run(int exitCode, String out, String err) {
  /** Runs the words of {@code line}, followed by arguments that may hold spaces. */
  public static Run of(String line, String... more) {
    return of(Map.of(), line, more);
  }

  public static Run of(Map<String, String> environment, String line, String... more) {
    List<String> arguments = new ArrayList<>(List.of(line.split(" ", -1)));
    arguments.addAll(List.of(more));
    StringWriter out = new StringWriter();
    StringWriter err = new StringWriter();
    int exitCode =
        Main.commandLine(environment)
            .setOut(new PrintWriter(out))
            .setErr(new PrintWriter(err))
            .execute(arguments.toArray(String[]::new));
    return new Run(exitCode, out.toString(), err.toString());
  }

  public static Run on(Database db, String line, String... more) {
    return of(
        Map.of("CISTERN_PASSWORD", db.password()),
        line + " --url " + db.url() + " --user " + db.user(),
        more);
  }

  public Run exits(int expected) {
    assertThat(exitCode).as("exit code of %s", this).isEqualTo(expected);
    return this;
  }

  public JsonObject json() {
    return JsonParser.parseString(out).getAsJsonObject();
  }

  /** Checks that the run failed with one line and no output, and returns the line. */
  public String failure() {
    assertThat(exits(2).out).isEmpty();
    assertThat(err).hasLineCount(1);
    return err;
  }
}
