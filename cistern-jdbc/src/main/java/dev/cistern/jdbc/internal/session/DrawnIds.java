package dev.cistern.jdbc.internal.session;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.sql.IdClauses;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import dev.cistern.jdbc.internal.sql.SqlHint;
import dev.cistern.jdbc.internal.sql.SqlSyntax;
import java.sql.PreparedStatement;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Which ids a borrower's writes have drawn for certain. It notes the writes at no cost, and asks
 * the server about their tables only when an answer is wanted.
 */
final class DrawnIds {
  private static final int MAX_WRITES = 64;

  /** {@code counted} tells that the server has reported a row for it. */
  private record Write(SqlEffects sql, boolean counted) {}

  private final Dialect dialect;
  private final List<Write> unexamined = new ArrayList<>();

  /** The names of sequences and of tables. */
  private final Set<String> sources = new HashSet<>();

  /** Whether the session's last id is this borrower's. */
  private boolean drew;

  private boolean unsure;

  DrawnIds(Dialect dialect) {
    this.dialect = dialect;
  }

  @SuppressWarnings("ReferenceEquality") // Equal effects may come from other texts.
  void add(SqlEffects sql, boolean counted) {
    for (Write write : unexamined) {
      if (write.sql == sql) {
        return;
      }
    }
    if (unexamined.size() < MAX_WRITES) {
      unexamined.add(new Write(sql, counted));
    } else {
      unsure = true;
    }
  }

  void clear() {
    unexamined.clear();
    sources.clear();
    drew = false;
    unsure = false;
  }

  /**
   * Only MySQL lets one be sure of that, because there the id that a trigger draws ends with it.
   */
  boolean areNone() throws SQLException {
    if (dialect.syntax() != SqlSyntax.MYSQL) {
      return false;
    }
    examineAll();
    return !drew && !unsure;
  }

  /** Returns whether all that this SQL reads was drawn by the writes, or is by the SQL itself. */
  boolean cover(SqlEffects read) throws SQLException {
    examineAll();
    // Its own draws are kept apart, because it may yet be refused or fail.
    DrawnIds own = new DrawnIds(dialect);
    if (IdClauses.alwaysDraws(read, false) && !IdClauses.readsBeforeItDraws(read)) {
      own.noteDraw(IdClauses.drawsBeforeItReads(read));
    }
    if (IdClauses.insertsBeforeItReads(read, dialect.syntax())) {
      own.examineInsert(new Write(read, false));
    }
    own.sources.addAll(sources);
    Set<String> named = IdClauses.sequencesRead(read);
    boolean inRoutine =
        dialect.syntax() == SqlSyntax.POSTGRESQL && named.isEmpty() && !read.hasWord("lastval");
    return (drew || own.drew || IdClauses.readsOnlySequences(read))
        && !inRoutine
        && !named.contains("?")
        && (own.sources.containsAll(named) || shortest(own.sources).containsAll(shortest(named)));
  }

  private Set<String> shortest(Set<String> names) throws SQLException {
    Set<String> all = new HashSet<>();
    for (String name : names) {
      all.add(dialect.withoutNeedlessSchema(name));
    }
    return all;
  }

  private void noteDraw(IdClauses.Draws draws) {
    // Elsewhere a sequence leaves the last id as it is.
    drew |= draws.lastId() || dialect.syntax() == SqlSyntax.POSTGRESQL;
    sources.addAll(draws.sequences());
  }

  private void examineAll() throws SQLException {
    while (!unexamined.isEmpty()) {
      Write write = unexamined.remove(0);
      if (IdClauses.alwaysDraws(write.sql, write.counted)) {
        noteDraw(IdClauses.draws(write.sql));
      }
      unsure |= !examineInsert(write);
    }
  }

  /** Notes what its INSERT has drawn, and returns false if that is not known. */
  @CanIgnoreReturnValue
  private boolean examineInsert(Write write) throws SQLException {
    SqlEffects sql = write.sql;
    IdClauses.Insert insert = IdClauses.firstInsert(sql, dialect.syntax()).orElse(null);
    if (insert == null) {
      return false;
    }
    boolean adds =
        ((write.counted && !insert.nested()) || insert.alwaysAdds()) && !sql.hasWord("duplicate");
    // It is only described, which on PostgreSQL needs no right and so cannot fail the transaction.
    try (PreparedStatement all =
        dialect.connection().prepareStatement("SELECT * FROM " + insert.table() + " WHERE 1 = 0")) {
      ResultSetMetaData columns = dialect.describe(all);
      boolean hasId = columns == null;
      for (int i = 1; columns != null && i <= columns.getColumnCount(); i++) {
        if (columns.isAutoIncrement(i)) {
          hasId = true;
          String column = IdClauses.plain(columns.getColumnName(i));
          boolean unnamed = insert.keyword().equals("set") && !sql.hasWord(column);
          if (adds && (unnamed || insert.leavesOut(column, i - 1))) {
            String table = IdClauses.plain(insert.table());
            drew = true;
            sources.addAll(List.of(table, table + "_" + column + "_seq"));
            dialect
                .defaultSequence(insert.table(), columns.getColumnName(i))
                .map(IdClauses::plain)
                .ifPresent(sources::add);
          }
        }
      }
      return !hasId && sql.isOneStatement() && !sql.hasUnknownCalls() && !sql.has(SqlHint.DRAWS_ID);
    } catch (SQLException e) {
      if (dialect.isFatal(e) || dialect.isCancellation(e)) {
        throw e;
      }
      return false;
    }
  }
}
