package dev.cistern.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

/** {@code cistern licenses}. */
@Command(name = "licenses", description = "Lists the libraries in this jar, and their licences.")
final class LicensesCommand implements Callable<Integer> {
  @Spec private @Nullable CommandSpec spec;

  @Override
  public Integer call() throws IOException {
    try (InputStream text = requireNonNull(getClass().getResourceAsStream("THIRD-PARTY.txt"))) {
      new String(text.readAllBytes(), UTF_8)
          .lines()
          .forEach(requireNonNull(spec).commandLine().getOut()::println);
    }
    return 0;
  }
}
