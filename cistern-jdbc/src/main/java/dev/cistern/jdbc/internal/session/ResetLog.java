package dev.cistern.jdbc.internal.session;

import dev.cistern.internal.monitor.CallSites;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Counts session resets, and says once for each place in the code what became of its changes, since
 * an application may count on a setting or a temporary table outliving a borrow.
 */
public final class ResetLog {
  private static final Logger LOG = LoggerFactory.getLogger(ResetLog.class);
  private static final int MAX_SITES = 1000;

  private final LongAdder count = new LongAdder();
  private final Set<String> sites = ConcurrentHashMap.newKeySet();
  private final AtomicBoolean warnedOfNoReset = new AtomicBoolean();

  public long count() {
    return count.sum();
  }

  /**
   * Returns the place in the code that is changing a session, if it is to be logged. Finding it
   * costs as much as a query, so after the first thousand resets it is sampled.
   */
  @Nullable String findSite() {
    if (count.sum() >= MAX_SITES && ThreadLocalRandom.current().nextInt(64) != 0) {
      return null;
    }
    String site = CallSites.caller().map(String::valueOf).orElse("an unknown place");
    // A migration tool counts on nothing that it leaves, and its user could not change that.
    return sites.contains(site) || CallSites.isMigrating() ? null : site;
  }

  void counted() {
    count.increment();
  }

  void discarded(String subject, String site, String changes) {
    if (sites.size() < MAX_SITES && sites.add(site)) {
      LOG.warn(
          "{} discarded on return what was done to a session at {}: {}. To give every borrower that state, use connectionInitSql; to let it pass from one to the next, sessionReset=NEVER.",
          subject,
          site,
          changes);
    }
  }

  void kept(String subject, String site, String changes) {
    if (warnedOfNoReset.compareAndSet(false, true)) {
      LOG.warn(
          "{} can neither reset nor replace the one connection to its in-memory database, so the next borrower may see what was done at {}: {}. Set sessionResetSql, or give the database a name.",
          subject,
          site,
          changes);
    }
  }

  void spent(String subject, String deed) {
    String site = findSite();
    if (site != null && sites.size() < MAX_SITES && sites.add(site)) {
      LOG.warn(
          "{} replaces each connection on which {} {}, since that could reach a later borrower. To accept that risk, set sessionReset=NEVER.",
          subject,
          site,
          deed);
    }
  }
}
