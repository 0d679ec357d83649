package dev.cistern.jdbc.internal.dialect;

import static java.util.Objects.requireNonNull;

import dev.cistern.jdbc.internal.driver.DriverReflection;
import dev.cistern.jdbc.internal.sql.SessionChange;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import dev.cistern.jdbc.internal.sql.SqlHint;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What a PostgreSQL connection remembers under one borrower's settings, and would apply under
 * another's: the constants in its plans, and pgjdbc's numbers for the names of types.
 */
final class PostgresCaches {
  /** The server reports these to the driver, and reads literals by them. */
  private static final List<String> REPORTED =
      List.of("TimeZone", "DateStyle", "IntervalStyle", "standard_conforming_strings");

  private static final int FIRST_USER_TYPE = 16384;

  private final @Nullable Object[] plannedUnder = new Object[REPORTED.size()];
  private Map<?, ?> reported = Map.of();
  private Map<?, ?> numbers = Map.of();
  private Map<?, ?> names = Map.of();
  private Map<?, ?> sqlTypes = Map.of();
  private Map<Object, Object> classes = new HashMap<>();
  private Map<Object, Object> firstClasses = Map.of();
  private boolean everDiscarded;

  /**
   * Whether plans may have been made under a setting that is not reported, in this loan or at all.
   */
  private boolean unreportedInLoan;

  private boolean unreported;
  private boolean namesChanged;
  private boolean typesInDoubt;
  private @Nullable DriverReflection executor;

  void bind(DriverReflection driver) throws SQLException {
    reported = (Map<?, ?>) driver.get("getParameterStatuses").target();
    executor = driver.get("getQueryExecutor");
    DriverReflection types = driver.get("getTypeInfo");
    numbers = map(types, "pgNameToOid");
    names = map(types, "oidToPgName");
    sqlTypes = map(types, "pgNameToSQLType");
    classes = map(types, "pgNameToPgObject");
    firstClasses = new HashMap<>(classes);
    // After a swap, nothing is known of this connection's plans.
    unreported |= everDiscarded;
    notePlannedUnder();
  }

  @SuppressWarnings("unchecked") // Only what came out of a map is put into it.
  private static Map<Object, Object> map(DriverReflection types, String field) {
    return types
        .field(field)
        .map(found -> (Map<Object, Object>) found.target())
        .orElseGet(HashMap::new);
  }

  /** Undoes the borrower's calls of {@code addDataType}. */
  void restoreClasses() {
    classes.keySet().retainAll(firstClasses.keySet());
    classes.putAll(firstClasses);
  }

  boolean hasStalePlans(SqlEffects sql) {
    if (!sql.has(SqlHint.EVALUATES) || sql.has(SqlHint.ONLY_SETS)) {
      return false;
    }
    // A write or a call may run a routine that has a literal.
    if (!unreported && (sql.has(SqlHint.HAS_LITERAL) || sql.mayWrite() || sql.hasUnknownCalls())) {
      for (int i = 0; i < plannedUnder.length; i++) {
        if (!Objects.equals(plannedUnder[i], reported.get(REPORTED.get(i)))) {
          return true;
        }
      }
    }
    return unreported;
  }

  void plansDiscarded(boolean shared) {
    everDiscarded = true;
    unreported = false;
    if (!shared) {
      notePlannedUnder();
    }
  }

  private void notePlannedUnder() {
    Arrays.setAll(plannedUnder, i -> reported.get(REPORTED.get(i)));
  }

  void ran(SqlEffects sql) {
    if (sql.has(SqlHint.CHANGES_PARSING)) {
      unreportedInLoan = true;
      unreported = true;
    }
    if (sql.has(SqlHint.CHANGES_NAMES) || sql.has(SessionChange.OPAQUE)) {
      namesChanged();
    }
    typesInDoubt |= sql.has(SessionChange.INDIRECT);
  }

  void namesChanged() {
    namesChanged = true;
    forgetTypes();
    forgetStatements();
  }

  void settingsReverted(boolean loanEnded) {
    if (namesChanged || typesInDoubt) {
      forgetTypes();
    }
    if (namesChanged) {
      forgetStatements();
    }
    namesChanged &= !loanEnded;
    typesInDoubt &= !loanEnded;
    unreported |= unreportedInLoan;
    unreportedInLoan &= !loanEnded;
  }

  /** The server fixes the types of a statement's parameters and columns when it is prepared. */
  private void forgetStatements() {
    DriverReflection owner = requireNonNull(executor);
    owner
        .field("deallocateEpoch")
        .ifPresent(epoch -> owner.set("deallocateEpoch", (short) ((Short) epoch.target() + 1)));
  }

  private void forgetTypes() {
    for (Map.Entry<?, ?> type : numbers.entrySet()) {
      if (isUserType(type.getValue())) {
        sqlTypes.remove(type.getKey());
      }
    }
    numbers.values().removeIf(PostgresCaches::isUserType);
    names.keySet().removeIf(PostgresCaches::isUserType);
  }

  private static boolean isUserType(Object number) {
    return Integer.compareUnsigned((Integer) number, FIRST_USER_TYPE) >= 0;
  }
}
