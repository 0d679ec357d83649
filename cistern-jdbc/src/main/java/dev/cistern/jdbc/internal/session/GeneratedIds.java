package dev.cistern.jdbc.internal.session;

import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import dev.cistern.jdbc.internal.sql.SqlHint;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Arrays;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.slf4j.LoggerFactory;

/** Tells from a write that has added rows whether it has made the session's last id. */
final class GeneratedIds {
  private static final String NAME = "(?:[\\p{L}\\p{N}_$]++|\"[^\"]++\"|`[^`]++`)";
  private static final Pattern INSERT =
      Pattern.compile(
          "(?i)(?:insert|replace)(?: ignore)?(?: into)? ((?:%1$s\\.){0,2}%1$s) ?\\(([^()]++)\\)"
              .formatted(NAME));

  private GeneratedIds() {}

  /**
   * Returns true only if it is certain: the write names a sequence, or is a plain insert that
   * leaves out a column which the database fills with an id.
   */
  static boolean madeBy(SqlEffects write, Dialect dialect) {
    if (write.has(SqlHint.DRAWS_ID)) {
      return true;
    }
    Matcher insert = INSERT.matcher(String.valueOf(write.masked(dialect.syntax())));
    if (!insert.lookingAt() || write.hasWord("duplicate")) {
      return false;
    }
    try (Statement statement = dialect.connection().createStatement();
        ResultSet none =
            statement.executeQuery("SELECT * FROM " + insert.group(1) + " WHERE 1 = 0")) {
      ResultSetMetaData columns = none.getMetaData();
      for (int i = 1; i <= columns.getColumnCount(); i++) {
        if (columns.isAutoIncrement(i) && !isListed(columns.getColumnName(i), insert.group(2))) {
          return true;
        }
      }
    } catch (SQLException e) {
      LoggerFactory.getLogger(GeneratedIds.class)
          .debug("A table's columns cannot be read: {}", SqlErrors.kindOf(e));
    }
    return false;
  }

  private static boolean isListed(String column, String list) {
    return Arrays.stream(list.split(",", -1))
        .anyMatch(listed -> listed.replaceAll("[\"`]", "").strip().equalsIgnoreCase(column));
  }
}
