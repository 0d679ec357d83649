package dev.cistern.benchmarks.soak;

/** What must hold in every run. */
enum Check {
  CONSERVED("The total is conserved, and each balance follows from the transfers"),
  COMMITS_EXIST("Every acknowledged commit exists"),
  ROLLBACKS_DO_NOT("No transfer reported as rolled back exists"),
  NO_BLEED("No borrower sees another's session, and a closed connection is dead"),
  OWN_ROWS("Each tenant reads its own rows, and no others"),
  OWN_RESPONSE("Every response answers its own request"),
  NO_DOUBLE_POST("No POST arrives twice"),
  WHOLE_UPLOADS("No upload arrives short"),
  DEADLINES("No call outlives its deadline and the grace by more than 250 ms"),
  DECLARED_FAILURES("Calls throw only what they declare"),
  OVERLOAD("Under overload, answers in time stay above 40% of capacity"),
  BACKENDS("Under stalls and overload, the server's backends stay bounded"),
  FULL_HEAP("A JVM whose heap was full keeps its books, its capacity and its deadlines"),
  HEALS("Every kind of call succeeds again after each fault"),
  CAPACITY("The full capacity returns, and the server has no more sessions than that"),
  THREADS("Threads return to where they began"),
  DESCRIPTORS("File descriptors return to where they began"),
  HEAP("The heap returns to within 4 MiB of where it began");

  final String promise;

  Check(String promise) {
    this.promise = promise;
  }
}
