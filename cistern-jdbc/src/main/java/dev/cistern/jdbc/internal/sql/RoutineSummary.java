package dev.cistern.jdbc.internal.sql;

import java.util.EnumSet;
import java.util.Locale;
import java.util.Set;

/**
 * What the body of a {@link Definition} does by itself, and what it names. It keeps no text of the
 * body.
 */
public final class RoutineSummary {
  // A risk is these bits, and those of the hints that pass from a routine to its caller.
  static final int WRITES = 1 << 27;
  static final int CHANGES = 1 << 28;
  static final int MAY_CHANGE = 1 << 29;
  static final int PERMANENT = 1 << 30;
  static final int ANY_CHANGE = CHANGES | MAY_CHANGE | PERMANENT;

  private static final int INHERITED_HINTS =
      SqlHint.DEFINES.bit()
          | SqlHint.READS_ID.bit()
          | SqlHint.READS_IDENTITY.bit()
          | SqlHint.CHANGES_PARSING.bit()
          | SqlHint.CHANGES_NAMES.bit()
          | SqlHint.SETS.bit()
          | SqlHint.ROUTINE_COMMITS.bit()
          | SqlHint.ROUTINE_CATCHES.bit();

  /** That of code which cannot be read. */
  static final int UNKNOWN = MAY_CHANGE | WRITES | SqlHint.ROUTINE_COMMITS.bit();

  private static final Set<SessionChange> MEANT_TO_LAST =
      EnumSet.of(
          SessionChange.SETTING, SessionChange.ROLE, SessionChange.VARIABLE, SessionChange.LISTEN);

  final Definition.Trigger trigger;
  final String name;
  final Mentions mentions;
  final boolean writes;

  /** Whether a call of its name may mean a built-in function. */
  final boolean ambiguous;

  final int risk;

  public RoutineSummary(Definition definition, SqlSyntax syntax) {
    String body = definition.body();
    SqlEffects effects = body == null ? SqlEffects.OPAQUE : RoutineScanner.read(body, syntax);
    trigger = definition.trigger();
    name = definition.name();
    mentions = effects.mentions;
    // A view that is hidden from the user is most likely just a query.
    writes = effects.mayWrite() && (body != null || trigger != Definition.Trigger.NAME);
    ambiguous = BuiltInFunctions.isBuiltIn(syntax, name.toLowerCase(Locale.ROOT));
    // A default draws too, but any write counts as drawing without that.
    boolean named = trigger == Definition.Trigger.NAME || trigger == Definition.Trigger.CALL;
    int inherited = INHERITED_HINTS | (named ? SqlHint.DRAWS_ID.bit() : 0);
    risk = (mentions.hints & inherited) | riskOf(effects) | (writes ? WRITES : 0);
  }

  private static int riskOf(SqlEffects effects) {
    int risk = effects.mentions.everything ? UNKNOWN : 0;
    if (effects.has(SessionChange.OPAQUE) || effects.has(SqlHint.DEFINES)) {
      risk |= SqlHint.ROUTINE_COMMITS.bit();
    }
    for (SessionChange change : effects.changes()) {
      // A routine may well drop its temporary table, or release its lock, before it returns.
      boolean lasts =
          MEANT_TO_LAST.contains(change)
              || (change == SessionChange.SESSION_LOCK && !effects.has(SessionChange.LOCK_RELEASE));
      risk |= change == SessionChange.PERMANENT ? PERMANENT : lasts ? CHANGES : MAY_CHANGE;
    }
    return risk;
  }
}
