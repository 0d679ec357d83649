package dev.cistern.jdbc.internal.sql;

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
  private static final List<SqlClassifier> BY_SYNTAX =
      Arrays.stream(SqlSyntax.values()).map(SqlClassifier::new).toList();

  private static final int LONGEST_SHORT = 1 << 10;
  private static final int LONGEST_CACHED = 1 << 16;

  private final SqlSyntax syntax;

  // Two caches, so that the text kept is at most 4 + 8 million characters.
  private final SqlEffectsCache shortTexts = new SqlEffectsCache(4096);
  private final SqlEffectsCache longTexts = new SqlEffectsCache(128);

  private SqlClassifier(SqlSyntax syntax) {
    this.syntax = syntax;
  }

  /** Returns the classifier that all pools of this syntax share. */
  @SuppressWarnings("EnumOrdinal") // The list is made from values().
  public static SqlClassifier of(SqlSyntax syntax) {
    return BY_SYNTAX.get(syntax.ordinal());
  }

  /** Returns what the SQL, which may be several statements, may do. */
  public SqlEffects classify(String sql) {
    if (sql.length() > LONGEST_CACHED) {
      return analyse(sql);
    }
    SqlEffectsCache cache = sql.length() <= LONGEST_SHORT ? shortTexts : longTexts;
    SqlEffects effects = cache.get(sql);
    if (effects == null) {
      effects = analyse(sql);
      cache.put(sql, effects);
    }
    return effects;
  }

  private SqlEffects analyse(String sql) {
    boolean backslashEscapes = syntax == SqlSyntax.MYSQL;
    Lexer usual = new Lexer(sql, syntax, backslashEscapes);
    SqlEffects effects = StatementScanner.read(usual, syntax);
    boolean wellFormed = !usual.isCutShort();
    if (usual.sawEscapedQuote() && syntax != SqlSyntax.H2 && syntax != SqlSyntax.SQLITE) {
      Lexer other = new Lexer(sql, syntax, !backslashEscapes);
      effects = effects.merge(StatementScanner.read(other, syntax));
      wellFormed |= !other.isCutShort();
    }
    return (wellFormed && !usual.isDoubtful() ? effects : effects.merge(SqlEffects.OPAQUE)).of(sql);
  }
}
