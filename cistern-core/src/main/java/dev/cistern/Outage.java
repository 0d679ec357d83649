package dev.cistern;

import dev.cistern.internal.util.Nanos;

/**
 * Logs one line when a pool loses its resources and one when it opens one again, however many
 * checks and opens fail in between. Guarded by the pool's lock.
 */
final class Outage {
  /** A pool that needs no new resource never learns that its outage is over. */
  private static final long NEWS_AGAIN_AFTER = 10 * Nanos.SECOND;

  private final Engine<?> engine;
  private boolean on;
  private long since;

  Outage(Engine<?> engine) {
    this.engine = engine;
  }

  /** Takes what happened, with a {@code %s} for the resource's noun, and why. */
  void begin(String what, String why) {
    long now = engine.scheduler.nanoTime();
    if (!engine.isClosed() && (!on || now - since >= NEWS_AGAIN_AFTER)) {
      on = true;
      since = now;
      String happened = say(what);
      engine.report(() -> Engine.LOG.warn("{}: {}", happened, why));
    }
  }

  void foundDead(String why) {
    begin("found a dead %s, and checks the others", why);
  }

  void end(long now) {
    if (on) {
      on = false;
      String happened = say("opened a %s again");
      String lasted = Nanos.format(now - since);
      engine.lock.afterwards(() -> Engine.LOG.info("{}, after {}", happened, lasted));
    }
  }

  private String say(String what) {
    return engine.settings.subject() + " " + what.formatted(engine.settings.terms().noun());
  }
}
