package dev.cistern.jdbc.sql;

import java.util.Arrays;
import java.util.List;

/**
 * Classifies SQL, in time linear in its length. When in doubt it says that the session changed,
 * which costs a reset; the opposite mistake would let state reach the next borrower.
 *
 * <p>Whether a backslash escapes a quote depends on a server setting that the text does not show.
 * Text for which that matters is read both ways, and the findings of both count.
 */
public final class SqlClassifier {
  private static final List<SqlClassifier> BY_FLAVOR =
      Arrays.stream(Flavor.values()).map(SqlClassifier::new).toList();

  private static final int LONGEST_SHORT = 1 << 10;
  private static final int LONGEST_CACHED = 1 << 16;

  private final Flavor flavor;

  // Two caches, so that the text kept is at most 4 + 8 million characters.
  private final VerdictCache shortTexts = new VerdictCache(4096);
  private final VerdictCache longTexts = new VerdictCache(128);

  private SqlClassifier(Flavor flavor) {
    this.flavor = flavor;
  }

  /** Returns the classifier that all pools of this flavor share. */
  @SuppressWarnings("EnumOrdinal") // The list is made from values().
  public static SqlClassifier of(Flavor flavor) {
    return BY_FLAVOR.get(flavor.ordinal());
  }

  /** Returns what the SQL, which may be several statements, may do. */
  public Verdict classify(String sql) {
    if (sql.length() > LONGEST_CACHED) {
      return analyse(sql);
    }
    VerdictCache cache = sql.length() <= LONGEST_SHORT ? shortTexts : longTexts;
    Verdict verdict = cache.get(sql);
    if (verdict == null) {
      verdict = analyse(sql);
      cache.put(sql, verdict);
    }
    return verdict;
  }

  private Verdict analyse(String sql) {
    boolean backslashEscapes = flavor == Flavor.MYSQL;
    Lexer usual = new Lexer(sql, flavor, backslashEscapes);
    Verdict verdict = Statements.read(usual, flavor);
    boolean wellFormed = !usual.isCutShort();
    if (usual.sawEscapedQuote() && flavor != Flavor.H2 && flavor != Flavor.SQLITE) {
      Lexer other = new Lexer(sql, flavor, !backslashEscapes);
      verdict = verdict.merge(Statements.read(other, flavor));
      wellFormed |= !other.isCutShort();
    }
    return wellFormed && !usual.isDoubtful() ? verdict : verdict.merge(Verdict.OPAQUE);
  }
}
