package dev.cistern.internal.monitor;

import dev.cistern.Holder;
import dev.cistern.internal.util.Nanos;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Logs leaks: one warning a minute for each call site, which counts the ones it stands for. */
public final class LeakReporter {
  private static final Logger LOG = LoggerFactory.getLogger("dev.cistern.Leaks");
  private static final long QUIET = 60 * Nanos.SECOND;

  // Guarded by this. Bounded by the number of places that borrow.
  private final Map<String, Site> sites = new HashMap<>();

  /**
   * Reports leaks that were found together at one call site.
   *
   * @param subject what lent them, such as {@code Pool "orders"}
   * @param finding what is wrong, such as "was garbage collected without being closed"
   * @param advice what to do about it
   */
  public void leaked(
      String subject,
      String noun,
      List<? extends Holder> holders,
      String finding,
      String advice,
      long now) {
    Holder first = holders.get(0);
    int more = admit(HolderSnapshot.siteOf(first) + finding, holders.size(), now);
    if (more < 0) {
      return;
    }
    String message =
        "%s has a likely leak: a %s %s.%n   %s%s%n%s"
            .formatted(
                subject,
                noun,
                finding,
                HolderSnapshot.forLog(first),
                more == 0 ? "" : ", and " + more + " more from there",
                advice);
    if (first.borrowStack().isEmpty()) {
      LOG.warn(message);
    } else {
      LOG.warn(message, new BorrowedHere(first.borrowStack()));
    }
  }

  /** Reports that a lease that was called a leak has been closed after all. */
  public void returnedLate(String subject, String noun, Holder holder, long now) {
    int more = admit(HolderSnapshot.siteOf(holder), 1, now);
    if (more >= 0) {
      LOG.info(
          "{} got back a {} that it had reported as a leak: {}{}. If the long hold is meant, call expectLongHold().",
          subject,
          noun,
          holder,
          more == 0 ? "" : ", and " + more + " more from there");
    }
  }

  /** Returns how many others a line logged now stands for, or -1 if it is too soon for one. */
  private synchronized int admit(String key, int count, long now) {
    Site site = sites.get(key);
    if (site != null && now - site.loggedAt < QUIET) {
      sites.put(key, new Site(site.loggedAt, site.unlogged + count));
      return -1;
    }
    sites.put(key, new Site(now, 0));
    return count - 1 + (site == null ? 0 : site.unlogged);
  }

  private record Site(long loggedAt, int unlogged) {}

  /** Carries a borrow stack to the log, where appenders know how to print one. */
  private static final class BorrowedHere extends Exception {
    private static final long serialVersionUID = 1L;

    BorrowedHere(List<StackTraceElement> stack) {
      super("The stack of the borrow");
      setStackTrace(stack.toArray(StackTraceElement[]::new));
    }
  }
}
