package dev.cistern.benchmarks.service;

import java.util.concurrent.ThreadLocalRandom;
import java.util.function.ToIntFunction;

/** What a request does: one transaction, and perhaps a wait that stands for a remote call. */
enum Work {
  PLAIN("Write", Accounts::write, 0),
  READ_ONLY("Read-only", Accounts::read, 0),
  ISOLATION("Serializable read", Accounts::readSerializably, 0),
  MIX("70% read-only, 30% write", Work::mix, 0),
  SEARCH_PATH("`SET search_path`, write", Accounts::writeAsTenant, 0),
  READ_AND_WAIT("Read, wait 200 ms", Accounts::read, 200),
  WRITE_AND_WAIT("Write, wait 200 ms", Accounts::write, 200);

  final String title;
  final int waitMillis;

  @SuppressWarnings("ImmutableEnumChecker") // Method references without state.
  final ToIntFunction<Accounts> transaction;

  Work(String title, ToIntFunction<Accounts> transaction, int waitMillis) {
    this.title = title;
    this.transaction = transaction;
    this.waitMillis = waitMillis;
  }

  boolean waits() {
    return waitMillis > 0;
  }

  private static int mix(Accounts accounts) {
    return ThreadLocalRandom.current().nextInt(10) < 7 ? accounts.read() : accounts.write();
  }
}
