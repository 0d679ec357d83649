package dev.cistern.cli;

import dev.cistern.cli.bench.BenchCommand;
import dev.cistern.cli.doctor.DoctorCommand;
import dev.cistern.cli.plan.PlanCommand;
import dev.cistern.cli.probe.ProbeCommand;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.Map;
import java.util.ResourceBundle;
import java.util.logging.LogManager;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/** The {@code cistern} command. */
@Command(
    name = "cistern",
    description = "Sizes and diagnoses connection pools.",
    scope = ScopeType.INHERIT,
    mixinStandardHelpOptions = true,
    versionProvider = Main.Version.class,
    sortOptions = false,
    abbreviateSynopsis = true,
    usageHelpWidth = 100,
    exitCodeOnExecutionException = Failure.EXIT_CODE,
    subcommands = {
      BenchCommand.class,
      PlanCommand.class,
      DoctorCommand.class,
      ProbeCommand.class,
      LicensesCommand.class,
    })
public final class Main {
  private final Map<String, String> environment;

  private Main(Map<String, String> environment) {
    this.environment = environment;
  }

  public static void main(String[] arguments) {
    // A driver's own log may quote the URL, password and all.
    LogManager.getLogManager().reset();
    System.exit(commandLine(System.getenv()).execute(arguments));
  }

  /** Returns the tool, ready to execute, with the given environment variables. */
  public static CommandLine commandLine(Map<String, String> environment) {
    return new CommandLine(new Main(environment))
        .setExpandAtFiles(false)
        .setCaseInsensitiveEnumValuesAllowed(true)
        .registerConverter(Duration.class, Durations::parse)
        .setParameterExceptionHandler((mistake, arguments) -> explain(mistake))
        .setExecutionExceptionHandler(
            (thrown, command, parsed) -> {
              if (thrown instanceof Failure failure) {
                return complain(command, String.valueOf(failure.getMessage()));
              }
              throw thrown;
            });
  }

  /** Returns the environment variables of the tool that {@code command} is part of. */
  public static Map<String, String> environment(CommandSpec command) {
    return ((Main) command.root().userObject()).environment;
  }

  private static int explain(ParameterException mistake) {
    CommandLine command = mistake.getCommandLine();
    PrintWriter err = command.getErr();
    if (mistake instanceof UnmatchedArgumentException unmatched) {
      // Only its leading word: the rest may be a password, or a URL that holds one.
      String word = unmatched.getUnmatched().get(0).split("[=:]", 2)[0];
      complain(command, "unknown option or argument '" + word + "'");
      unmatched.printSuggestions(err);
    } else {
      complain(command, String.valueOf(mistake.getMessage()));
    }
    if (command.getSubcommands().isEmpty()) {
      err.println("See '" + command.getCommandSpec().qualifiedName() + " --help'.");
    } else {
      command.usage(err);
    }
    return Failure.EXIT_CODE;
  }

  private static int complain(CommandLine command, String message) {
    command.getErr().println(command.getCommandSpec().qualifiedName() + ": " + Text.line(message));
    return Failure.EXIT_CODE;
  }

  static final class Version implements CommandLine.IVersionProvider {
    @Override
    public String[] getVersion() {
      return new String[] {
        "cistern " + ResourceBundle.getBundle("dev.cistern.cli.build").getString("version")
      };
    }
  }
}
