package dev.cistern;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ScopeTest {
  private final List<String> log = new ArrayList<>();

  private AutoCloseable resource(String name) {
    return () -> log.add(name);
  }

  private AutoCloseable failing(String name, Exception failure) {
    return () -> {
      log.add(name);
      throw failure;
    };
  }

  @Test
  void releasesInReverseOrderOnce() {
    Scope scope = new Scope();
    AutoCloseable a = resource("a");
    assertThat(scope.own(a)).isSameAs(a);
    scope.own(null);
    scope.defer(() -> log.add("b"));
    scope.own(resource("c"));

    scope.close();
    scope.close();

    assertThat(log).containsExactly("c", "b", "a");
  }

  @Test
  void everyReleaseRunsAndTheFirstFailureSuppressesTheRest() {
    var first = new AssertionError("first");
    var second = new IOException("second");
    Scope scope = new Scope();
    scope.own(resource("a"));
    scope.own(failing("b", second));
    scope.defer(
        () -> {
          throw first;
        });

    assertThatThrownBy(scope::close).isSameAs(first);

    assertThat(first.getSuppressed()).containsExactly(second);
    assertThat(log).containsExactly("b", "a");
  }

  @Test
  void checkedFailureIsTheCauseOfAReleaseException() {
    var full = new IOException("disk full");
    var later = new IllegalStateException("later");

    assertThatThrownBy(
            () ->
                Scope.call(
                    scope -> {
                      scope.own(failing("a", later));
                      return scope.own(failing("b", full));
                    }))
        .isInstanceOf(Scope.ReleaseException.class)
        .hasCause(full)
        .hasSuppressedException(later);
  }

  @Test
  void failureToCloseNeverHidesTheBodysException() {
    var original = new IOException("body");
    var closing = new IOException("close");

    assertThatThrownBy(
            () ->
                Scope.call(
                    scope -> {
                      scope.own(failing("a", closing));
                      scope.own(failing("same instance", original));
                      throw original;
                    }))
        .isSameAs(original);

    assertThat(original.getSuppressed()).containsExactly(closing);
  }

  private String transaction(Scope scope, Action<?> commit) {
    scope.own(resource("close"));
    scope.onFailure(() -> log.add("rollback"));
    scope.onSuccess(commit);
    return "result";
  }

  @Test
  void successRunsOnlySuccessActions() {
    String result = Scope.call(scope -> transaction(scope, () -> log.add("commit")));

    assertThat(result).isEqualTo("result");
    assertThat(log).containsExactly("commit", "close");
  }

  @Test
  void errorInTheBodyRunsOnlyFailureActions() {
    assertThatThrownBy(
            () ->
                Scope.call(
                    scope -> {
                      throw new StackOverflowError(transaction(scope, () -> log.add("commit")));
                    }))
        .isInstanceOf(StackOverflowError.class);

    assertThat(log).containsExactly("rollback", "close");
  }

  @Test
  void failedReleaseTurnsTheOutcomeForTheStepsAfterIt() {
    var flush = new IllegalStateException("flush");

    assertThatThrownBy(
            () ->
                Scope.call(
                    scope -> {
                      transaction(scope, () -> log.add("commit"));
                      return scope.own(failing("flush", flush));
                    }))
        .isSameAs(flush);

    assertThat(log).containsExactly("flush", "rollback", "close");
  }

  @Test
  void outcomeActionsAreRefusedWhereTheOutcomeIsUnknown() {
    try (Scope scope = new Scope()) {
      assertThatIllegalStateException()
          .isThrownBy(() -> scope.onSuccess(() -> log.add("commit")))
          .withMessageContaining("Scope.call");
      assertThatIllegalStateException().isThrownBy(() -> scope.onFailure(() -> log.add("undo")));
    }
    assertThatIllegalStateException()
        .isThrownBy(
            () ->
                Scope.call(
                    scope -> {
                      transaction(scope, () -> log.add("commit"));
                      scope.close();
                      return null;
                    }));

    assertThat(log).containsExactly("rollback", "close");
  }

  @Test
  void transferMovesResourcesAndLeavesOutcomeActions() {
    Scope heir =
        Scope.call(
            scope -> {
              transaction(scope, () -> log.add("commit"));
              scope.defer(() -> log.add("deferred"));
              return scope.transfer();
            });
    assertThat(log).containsExactly("commit");

    heir.close();

    assertThat(log).containsExactly("commit", "deferred", "close");
    assertThatIllegalStateException().isThrownBy(heir::transfer);
  }

  @Test
  void closedScopeReleasesWhatItIsGivenAndSaysSo() {
    Scope scope = new Scope();
    scope.close();

    assertThatIllegalStateException().isThrownBy(() -> scope.own(resource("late")));

    assertThat(log).containsExactly("late");
  }

  @Test
  void interruptOfOneReleaseIsRestoredAfterTheRest() {
    Scope scope = new Scope();
    scope.defer(() -> log.add("flag " + Thread.currentThread().isInterrupted()));
    scope.own(failing("wait", new InterruptedException()));

    assertThatThrownBy(scope::close).hasCauseInstanceOf(InterruptedException.class);

    assertThat(Thread.interrupted()).isTrue();
    assertThat(log).containsExactly("wait", "flag false");
  }

  @Test
  void manyThreadsMayAddManySteps() {
    AtomicInteger released = new AtomicInteger();
    try (Scope scope = new Scope()) {
      IntStream.range(0, 200_000).parallel().forEach(i -> scope.defer(released::incrementAndGet));
    }

    assertThat(released).hasValue(200_000);
  }
}
