package dev.cistern.cli.common;

import java.util.Map;
import picocli.CommandLine.Model.CommandSpec;

/** The environment variables of a run, which the root command provides. */
public interface Environment {
  Map<String, String> variables();

  static Map<String, String> of(CommandSpec command) {
    return ((Environment) command.root().userObject()).variables();
  }
}
