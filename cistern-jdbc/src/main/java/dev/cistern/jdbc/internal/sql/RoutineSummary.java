package dev.cistern.jdbc.internal.sql;

import java.util.EnumSet;
import java.util.Set;

/**
 * What the body of a {@link Definition} does by itself, and what it names. It keeps no text of the
 * body.
 */
public final class RoutineSummary {
  // A risk is these bits, and those of the hints that pass from a routine to its caller.
  static final int CHANGES = 1 << 28;
  static final int MAY_CHANGE = 1 << 29;
  static final int PERMANENT = 1 << 30;
  static final int ANY_CHANGE = CHANGES | MAY_CHANGE | PERMANENT;

  private static final int INHERITED_HINTS =
      SqlHint.DEFINES.bit()
          | SqlHint.READS_ID.bit()
          | SqlHint.CHANGES_PARSING.bit()
          | SqlHint.CHANGES_NAMES.bit();
  private static final Set<SessionChange> MEANT_TO_LAST =
      EnumSet.of(
          SessionChange.SETTING, SessionChange.ROLE, SessionChange.VARIABLE, SessionChange.LISTEN);

  final Definition.Trigger trigger;
  final String name;
  final Mentions mentions;
  final boolean writes;
  final int risk;

  public RoutineSummary(Definition definition, SqlSyntax syntax) {
    String body = definition.body();
    SqlEffects effects = body == null ? SqlEffects.OPAQUE : RoutineScanner.read(body, syntax);
    trigger = definition.trigger();
    name = definition.name();
    mentions = effects.mentions;
    writes = effects.mayWrite();
    risk = (mentions.hints & INHERITED_HINTS) | riskOf(effects);
  }

  private static int riskOf(SqlEffects effects) {
    int risk = effects.mentions.everything ? MAY_CHANGE : 0;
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
