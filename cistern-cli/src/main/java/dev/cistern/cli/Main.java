package dev.cistern.cli;

import dev.cistern.cli.bench.BenchCommand;
import dev.cistern.cli.common.Durations;
import dev.cistern.cli.common.Environment;
import dev.cistern.cli.common.Failure;
import dev.cistern.cli.common.Redaction;
import dev.cistern.cli.common.Text;
import dev.cistern.cli.doctor.DoctorCommand;
import dev.cistern.cli.plan.PlanCommand;
import dev.cistern.cli.probe.ProbeCommand;
import java.io.PrintWriter;
import java.nio.charset.Charset;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.ResourceBundle;
import java.util.logging.LogManager;
import picocli.CommandLine;
import picocli.CommandLine.Command;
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
public final class Main implements Environment {
  private final Map<String, String> environment;

  private Main(Map<String, String> environment) {
    this.environment = environment;
  }

  public static void main(String[] arguments) {
    // A driver's own log may quote the URL, password and all.
    LogManager.getLogManager().reset();
    // Picocli's own writer would hide from a watch that its reader has gone.
    PrintWriter out = new PrintWriter(System.out, true, Charset.defaultCharset());
    System.exit(commandLine(System.getenv()).setOut(out).execute(arguments));
  }

  /** Returns the tool, ready to execute, with the given environment variables. */
  public static CommandLine commandLine(Map<String, String> environment) {
    return new CommandLine(new Main(environment))
        .setExpandAtFiles(false)
        .setCaseInsensitiveEnumValuesAllowed(true)
        .registerConverter(Duration.class, Durations::parse)
        .setParameterExceptionHandler((mistake, arguments) -> explain(mistake, arguments))
        .setExecutionExceptionHandler(
            (thrown, command, parsed) -> {
              if (thrown instanceof Failure failure) {
                return complain(command, String.valueOf(failure.getMessage()));
              }
              throw thrown;
            });
  }

  @Override
  public Map<String, String> variables() {
    return environment;
  }

  private static int explain(ParameterException mistake, String[] arguments) {
    CommandLine command = mistake.getCommandLine();
    PrintWriter err = command.getErr();
    if (mistake instanceof UnmatchedArgumentException unmatched) {
      complain(command, describeStray(unmatched.getUnmatched().get(0), arguments, command));
      unmatched.printSuggestions(err);
    } else {
      complain(command, Redaction.ofUrls(String.valueOf(mistake.getMessage())));
    }
    if (command.getSubcommands().isEmpty()) {
      err.println("See '" + command.getCommandSpec().qualifiedName() + " --help'.");
    } else {
      command.usage(err);
    }
    return Failure.EXIT_CODE;
  }

  /** Quotes only what names an option or a command: the rest may be a password. */
  private static String describeStray(String stray, String[] arguments, CommandLine command) {
    String word = stray.split("[=:]", 2)[0];
    if (word.startsWith("-")) {
      return "unknown option '" + word.replaceFirst("(?s)^(-[^-]).+", "$1") + "'";
    }
    if (!command.getSubcommands().isEmpty()) {
      return "unknown command '" + word + "'";
    }
    return Text.format(
        "argument %d belongs to no option. Put its option before it, and quote a value with spaces.",
        List.of(arguments).lastIndexOf(stray) + 1);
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
