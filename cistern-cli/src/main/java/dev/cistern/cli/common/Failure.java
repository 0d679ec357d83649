package dev.cistern.cli.common;

import com.google.errorprone.annotations.FormatMethod;
import org.jspecify.annotations.Nullable;

/** Ends a command that could not do its job, with one line that says why and what to do. */
public final class Failure extends RuntimeException {
  /** Differs from 1, which is for a job that was done and found something wrong. */
  public static final int EXIT_CODE = 2;

  private static final long serialVersionUID = 1;

  @FormatMethod
  public Failure(String format, Object... arguments) {
    super(Text.format(format, arguments));
  }

  /** Fails unless the option is absent or within the bounds. */
  public static void checkRange(String option, @Nullable Integer value, int least, int most) {
    if (value != null && (value < least || value > most)) {
      throw new Failure("%s is %d. Give a number from %d to %d.", option, value, least, most);
    }
  }
}
