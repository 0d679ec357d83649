package dev.cistern.internal.monitor;

import dev.cistern.Holder;
import dev.cistern.internal.util.Nanos;
import jdk.jfr.Category;
import jdk.jfr.Event;
import jdk.jfr.FlightRecorder;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.StackTrace;
import jdk.jfr.Timespan;

/** Emits Flight Recorder events. Until a recording starts, no event class is even loaded. */
public final class JfrEvents {
  private static final long SLOW_WAIT = 20 * Nanos.MILLI;
  private static final boolean PRESENT =
      ModuleLayer.boot()
          .findModule("jdk.jfr")
          .filter(JfrEvents.class.getModule()::canRead)
          .isPresent();

  private JfrEvents() {}

  public static void waited(String pool, long waited) {
    if (waited >= SLOW_WAIT && isOn()) {
      SlowWait event = new SlowWait();
      event.pool = pool;
      event.waited = waited;
      event.commit();
    }
  }

  public static void timedOut(String pool, String reason, long waited) {
    if (isOn()) {
      Timeout event = new Timeout();
      event.pool = pool;
      event.reason = reason;
      event.waited = waited;
      event.commit();
    }
  }

  public static void leaked(String pool, Holder holder) {
    if (isOn()) {
      Leak event = new Leak();
      event.pool = pool;
      event.callSite = HolderSnapshot.siteOf(holder);
      event.borrower = holder.threadName();
      event.held = Nanos.of(holder.heldFor());
      event.commit();
    }
  }

  private static boolean isOn() {
    return PRESENT && FlightRecorder.isInitialized();
  }

  @Name("dev.cistern.SlowWait")
  @Label("Slow Pool Wait")
  @Category("Cistern")
  static final class SlowWait extends Event {
    String pool = "";
    @Timespan long waited;
  }

  @Name("dev.cistern.Timeout")
  @Label("Pool Timeout")
  @Category("Cistern")
  static final class Timeout extends Event {
    String pool = "";
    String reason = "";
    @Timespan long waited;
  }

  @Name("dev.cistern.Leak")
  @Label("Pool Leak")
  @Category("Cistern")
  @StackTrace(false)
  static final class Leak extends Event {
    String pool = "";
    String callSite = "";
    String borrower = "";
    @Timespan long held;
  }
}
