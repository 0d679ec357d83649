package dev.cistern.jdbc.internal.sql;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** What some SQL may do. Immutable. What it tells holds no literal, and so may be logged. */
public final class SqlEffects {
  /** What SQL does besides changing the session. */
  enum Effect {
    WRITE,
    BEGIN,
    COMMIT,
    IMPLICIT_COMMIT,
    ROLLBACK,
    SAVEPOINT,
    ASK_READ_ONLY,
    IN_PARTS,
    /** Calls a function that is not built in. */
    CALL,
    /** Calls a procedure, which may begin or end a transaction. */
    PROCEDURE,
    /** Holds a statement that is not a plain commit. */
    MORE_THAN_COMMIT,
    /** Holds a statement that is not a rollback. */
    WORK;

    @SuppressWarnings("EnumOrdinal") // The bits never leave this class.
    int bit() {
      return 1 << ordinal();
    }
  }

  /** Past this many names of one kind, the change counts as opaque. */
  static final int MAX_NAMES = 32;

  private static final int LONGEST_SHOWN = 2000;

  /** The effects of a plain query. */
  public static final SqlEffects READ = work().build();

  /** The effects of a write that the driver composes, which may fire triggers. */
  public static final SqlEffects WRITE = work().add(Effect.WRITE).add(SqlHint.EVALUATES).build();

  /** The effects of what cannot be seen, such as calls on the driver's own connection. */
  public static final SqlEffects OPAQUE =
      work().add(Effect.IN_PARTS).add(SessionChange.OPAQUE).build();

  private final int effects;
  private final Map<SessionChange, Set<String>> changes;
  private final boolean clean;
  private final boolean plainQuery;

  final Mentions mentions;

  /** The start of the SQL; empty if this is not from one text. */
  final String source;

  private SqlEffects(
      int effects, Map<SessionChange, Set<String>> changes, Mentions mentions, String source) {
    this.source = source;
    this.mentions = mentions;
    this.effects = effects;
    this.changes = changes;
    this.clean = changes.isEmpty();

    this.plainQuery =
        clean
            && effects == (Effect.WORK.bit() | Effect.MORE_THAN_COMMIT.bit())
            && !mentions.everything
            && (mentions.hints & ~(SqlHint.EVALUATES.bit() | SqlHint.HAS_LITERAL.bit())) == 0;
  }

  private static Builder work() {
    return new Builder().add(Effect.WORK).add(Effect.MORE_THAN_COMMIT);
  }

  SqlEffects of(String sql) {
    return new SqlEffects(
        effects,
        changes,
        mentions,
        sql.length() > LONGEST_SHOWN ? sql.substring(0, LONGEST_SHOWN) : sql);
  }

  /** Returns the start of the SQL without its literals; null if there is no text. */
  public @Nullable String masked(SqlSyntax syntax) {
    return source.isEmpty() ? null : LiteralMasker.maskSql(source, syntax);
  }

  /**
   * Returns whether the session is as before once the transaction has ended. Routines count only
   * after {@link Routines#judge}.
   */
  public boolean isClean() {
    return clean;
  }

  /** Returns whether it only reads, and calls nothing but what is built in. */
  public boolean isPlainQuery() {
    return plainQuery;
  }

  /** Returns false if the text may hold several statements. */
  public boolean isOneStatement() {
    int end = source.indexOf(';');
    return source.length() < LONGEST_SHOWN && (end < 0 || source.substring(end + 1).isBlank());
  }

  /** Takes a keyword or name in lower case. */
  public boolean hasWord(String word) {
    return Arrays.binarySearch(mentions.names, Mentions.word(word)) >= 0;
  }

  /** Returns a hash of its words, which SQL that differs only in its literals shares. */
  public int shape() {
    return Arrays.hashCode(mentions.names);
  }

  public Set<SessionChange> changes() {
    return changes.keySet();
  }

  public boolean has(SessionChange change) {
    return changes.containsKey(change);
  }

  public boolean has(SqlHint hint) {
    return mentions.has(hint);
  }

  /**
   * Returns false for {@link #READ}, which also stands for calls that send no SQL of the
   * borrower's.
   */
  @SuppressWarnings("ReferenceEquality")
  public boolean runsStatement() {
    return this != READ;
  }

  /** Returns whether it changes the session for certain. */
  public boolean hasDefiniteChange() {
    return !clean && changes().stream().anyMatch(SessionChange::isDefinite);
  }

  /** Returns the calls of routines that may not be built in, each as a hash of its name. */
  public LongStream unknownCalls() {
    return Arrays.stream(mentions.unknownCalls);
  }

  public boolean hasUnknownCalls() {
    return mentions.unknownCalls.length > 0 || mentions.everything;
  }

  /** Returns the settings, pragmas or variables named, in lower case and without any "@". */
  public Set<String> names(SessionChange change) {
    return changes.getOrDefault(change, Set.of());
  }

  /**
   * Returns whether data may change; routines count after {@link Routines#judge}. Drawing a
   * sequence's next value is no change.
   */
  public boolean mayWrite() {
    return does(Effect.WRITE);
  }

  public boolean callsProcedure() {
    return does(Effect.PROCEDURE);
  }

  boolean calls() {
    return does(Effect.CALL);
  }

  public boolean begins() {
    return does(Effect.BEGIN);
  }

  /** Returns whether it commits, prepares a transaction or sets auto-commit. */
  public boolean commits() {
    return does(Effect.COMMIT);
  }

  /** Returns whether the server commits the open transaction for it, as MySQL does for DDL. */
  public boolean commitsImplicitly() {
    return does(Effect.IMPLICIT_COMMIT);
  }

  /**
   * Returns whether a part of it may be committed although it fails: it is a procedure, or goes on
   * after a write on a database that commits each statement by itself.
   */
  public boolean mayCommitInParts() {
    return does(Effect.IN_PARTS);
  }

  /** Returns whether it rolls back a whole transaction. */
  public boolean rollsBack() {
    return does(Effect.ROLLBACK);
  }

  /** Returns whether it is nothing but rollbacks, whole or to a savepoint. */
  public boolean onlyRollsBack() {
    return !does(Effect.WORK) && (rollsBack() || does(Effect.SAVEPOINT));
  }

  /** Returns whether it ends the transaction with a rollback, and does nothing else. */
  public boolean onlyRollsBackAll() {
    return onlyRollsBack() && rollsBack() && !begins();
  }

  /** Returns whether it is a commit and nothing else. */
  public boolean onlyCommits() {
    return commits() && !does(Effect.MORE_THAN_COMMIT);
  }

  public boolean usesSavepoint() {
    return does(Effect.SAVEPOINT);
  }

  /** Returns whether it begins or ends a transaction, or uses a savepoint. */
  public boolean controlsTransaction() {
    return begins() || commits() || rollsBack() || does(Effect.SAVEPOINT);
  }

  /** Returns whether the transaction may be in another state afterwards. */
  public boolean movesTransaction() {
    return !clean || controlsTransaction() || commitsImplicitly() || does(Effect.PROCEDURE);
  }

  /** Returns whether it makes a transaction or the session read-only. */
  public boolean asksReadOnly() {
    return does(Effect.ASK_READ_ONLY);
  }

  private boolean does(Effect effect) {
    return (effects & effect.bit()) != 0;
  }

  /** Returns the effects of both; this very one if the other is clean and adds nothing. */
  @SuppressWarnings("ReferenceEquality") // Only a short cut.
  public SqlEffects merge(SqlEffects other) {
    if (other == this
        || (other.clean
            && (effects | other.effects) == effects
            && mentions.covers(other.mentions))) {
      return this;
    }
    return new Builder().add(this).add(other).build();
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof SqlEffects that
        && effects == that.effects
        && changes.equals(that.changes);
  }

  @Override
  public int hashCode() {
    return 31 * effects + changes.hashCode();
  }

  /** Says what changes the session, such as "a setting (search_path), LISTEN". */
  @Override
  public String toString() {
    return clean
        ? "no change"
        : changes.keySet().stream().map(this::describe).collect(Collectors.joining(", "));
  }

  private String describe(SessionChange change) {
    Set<String> names = names(change);
    return change.label() + (names.isEmpty() ? "" : " (" + String.join(", ", names) + ")");
  }

  /** Collects findings. */
  static final class Builder {
    private static final Set<SessionChange> NAMED =
        EnumSet.of(SessionChange.SETTING, SessionChange.VARIABLE, SessionChange.PRAGMA);

    private final Map<SessionChange, Set<String>> changes = new EnumMap<>(SessionChange.class);
    private int effects;
    private Mentions mentions = Mentions.NONE;
    private String source = "";

    @CanIgnoreReturnValue
    Builder add(Effect effect) {
      effects |= effect.bit();
      return this;
    }

    @CanIgnoreReturnValue
    Builder add(SessionChange change) {
      changes.computeIfAbsent(change, kind -> NAMED.contains(kind) ? new TreeSet<>() : Set.of());
      return change == SessionChange.OPAQUE ? add(Effect.WRITE) : this;
    }

    /** Adds a change to what is named. One whose name cannot be kept cannot be undone by name. */
    @CanIgnoreReturnValue
    Builder add(SessionChange change, String name) {
      Set<String> names = add(change).changes.getOrDefault(change, Set.of());
      if (!isPlain(name) || (names.size() >= MAX_NAMES && !names.contains(name))) {
        return add(SessionChange.OPAQUE);
      }
      names.add(name);
      return this;
    }

    @CanIgnoreReturnValue
    Builder add(SqlHint hint) {
      return add(Mentions.NONE.withHints(hint.bit()));
    }

    @CanIgnoreReturnValue
    Builder add(Mentions more) {
      mentions = mentions.merge(more);
      return this;
    }

    @CanIgnoreReturnValue
    Builder add(SqlEffects other) {
      effects |= other.effects;
      add(other.mentions);
      source = source.isEmpty() ? other.source : source;
      other.changes.forEach(
          (change, names) -> {
            add(change);
            names.forEach(name -> add(change, name));
          });
      return this;
    }

    /** Plain names are safe in a log line and in the SQL that undoes the change. */
    private static boolean isPlain(String name) {
      return name.equals("time zone")
          || (!name.isEmpty()
              && name.length() <= 128
              && name.chars().allMatch(c -> Character.isLetterOrDigit(c) || c == '_' || c == '.'));
    }

    SqlEffects build() {
      if (changes.isEmpty()) {
        return new SqlEffects(effects, Map.of(), mentions, source);
      }
      Map<SessionChange, Set<String>> frozen = new EnumMap<>(SessionChange.class);
      changes.forEach(
          (change, names) -> frozen.put(change, Collections.unmodifiableSet(new TreeSet<>(names))));
      return new SqlEffects(effects, Collections.unmodifiableMap(frozen), mentions, source);
    }
  }
}
