package dev.cistern.cli.common;

import com.google.errorprone.annotations.FormatMethod;
import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import java.util.Locale;

/** Output that reads the same in every locale, and in which others' text stays text. */
public final class Text {
  private static final Gson JSON =
      new GsonBuilder().serializeNulls().disableHtmlEscaping().create();

  private Text() {}

  @FormatMethod
  public static String format(String format, Object... arguments) {
    return String.format(Locale.ROOT, format, arguments);
  }

  /** Returns "1 instance" or "2 instances". */
  public static String count(long number, String noun) {
    return number + " " + noun + (number == 1 ? "" : "s");
  }

  /** Returns the text without line breaks or anything else that a terminal would obey. */
  public static String line(String text) {
    return text.replaceAll("[\\p{Cc}\\p{Cf}]+", " ");
  }

  /** Returns a record, list or map as indented JSON. */
  public static String json(Object value) {
    return JSON.newBuilder().setPrettyPrinting().create().toJson(value);
  }

  /** Returns a record, list or map as one line of JSON. */
  public static String jsonLine(Object value) {
    return JSON.toJson(value);
  }
}
