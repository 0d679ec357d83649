package dev.cistern;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Owns any number of resources and deferred actions, and releases them in reverse order.
 *
 * <pre>{@code
 * try (Scope scope = new Scope()) {
 *   for (Path path : paths) {
 *     readers.add(scope.own(Files.newBufferedReader(path)));
 *   }
 *   merge(readers);
 * }
 * }</pre>
 *
 * <p>Every release runs, whatever the others throw. The first failure is thrown and later ones are
 * {@linkplain Throwable#getSuppressed suppressed} by it. If the first is a checked exception from a
 * release, it is the cause of a {@link ReleaseException}.
 *
 * <p>Several threads may add to one scope. Releases run on the closing thread, under no lock.
 */
public final class Scope implements AutoCloseable {
  private enum When {
    ALWAYS,
    SUCCESS,
    FAILURE
  }

  private record Step(When when, Action<?> action) {}

  private final boolean seesOutcome;
  private final List<Step> steps = new ArrayList<>(); // Also the lock, which guards closed.
  private boolean closed;

  /** Makes an empty scope, for try-with-resources. */
  public Scope() {
    this(false);
  }

  private Scope(boolean seesOutcome) {
    this.seesOutcome = seesOutcome;
  }

  /**
   * Runs the body in a new scope and then closes it. Such a scope sees how the body ended, so it
   * also takes {@link #onSuccess} and {@link #onFailure} actions.
   *
   * @throws E what the body threw, with every failure to release suppressed by it
   * @throws ReleaseException if the body returned and a release threw a checked exception
   */
  @CanIgnoreReturnValue
  public static <R extends @Nullable Object, E extends Exception> R call(Use<Scope, R, E> body)
      throws E {
    Scope scope = new Scope(true);
    R result;
    try {
      result = body.apply(scope);
    } catch (Throwable failure) {
      scope.release(failure);
      throw failure;
    }
    scope.release(null);
    return result;
  }

  /**
   * Takes a resource to close, and returns it. Null is passed over, as in try-with-resources.
   *
   * @throws IllegalStateException if the scope is closed; the resource is then closed at once
   */
  @CanIgnoreReturnValue
  public <T extends @Nullable AutoCloseable> T own(T resource) {
    if (resource != null) {
      add(When.ALWAYS, resource::close);
    }
    return resource;
  }

  /**
   * Takes an action to run on every exit.
   *
   * @throws IllegalStateException if the scope is closed; the action is then run at once
   */
  public void defer(Action<?> action) {
    add(When.ALWAYS, action);
  }

  /**
   * Takes an action that runs only if, when its turn comes, neither the body nor a release failed.
   *
   * @throws IllegalStateException outside {@link #call}
   */
  public void onSuccess(Action<?> action) {
    add(When.SUCCESS, action);
  }

  /**
   * Takes an action that runs only if, when its turn comes, the body or a release has failed.
   *
   * @throws IllegalStateException outside {@link #call}
   */
  public void onFailure(Action<?> action) {
    add(When.FAILURE, action);
  }

  /**
   * Moves every resource and deferred action to a new scope, which the caller must close. Success
   * and failure actions stay, since they belong to this call's outcome.
   *
   * @throws IllegalStateException if the scope is closed
   */
  public Scope transfer() {
    Scope heir = new Scope();
    synchronized (steps) {
      if (closed) {
        throw new IllegalStateException("This scope is closed, so it has nothing to transfer.");
      }
      synchronized (heir.steps) {
        steps.stream().filter(step -> step.when == When.ALWAYS).forEach(heir.steps::add);
      }
      steps.removeIf(step -> step.when == When.ALWAYS);
    }
    return heir;
  }

  /**
   * Releases everything, the newest first. Does nothing the second time.
   *
   * @throws ReleaseException if the first failure is a checked exception
   * @throws IllegalStateException inside {@link #call}, whose outcome is not known yet
   */
  @Override
  public void close() {
    synchronized (steps) {
      if (seesOutcome && !closed) {
        throw new IllegalStateException(
            "Scope.call closes its scope when the body ends. To release early, use"
                + " transfer().close().");
      }
    }
    release(null);
  }

  private void add(When when, Action<?> action) {
    Step step = new Step(when, Objects.requireNonNull(action, "action"));
    if (when != When.ALWAYS && !seesOutcome) {
      throw new IllegalStateException(
          "Try-with-resources does not tell a scope whether its block failed. Use Scope.call for"
              + " onSuccess and onFailure.");
    }
    synchronized (steps) {
      if (!closed) {
        steps.add(step);
        return;
      }
    }
    var late =
        new IllegalStateException("This scope is closed. What it was given has been released.");
    unwind(List.of(step), late);
    throw late;
  }

  private void release(@Nullable Throwable bodyFailure) {
    List<Step> taken;
    synchronized (steps) {
      closed = true;
      taken = List.copyOf(steps);
      steps.clear();
    }
    unwind(taken, bodyFailure);
  }

  /** Adds failures to {@code earlier} if there is one, and otherwise throws the first. */
  private static void unwind(List<Step> steps, @Nullable Throwable earlier) {
    Throwable first = earlier;
    boolean interrupted = false;
    for (int i = steps.size() - 1; i >= 0; i--) {
      Step step = steps.get(i);
      if (step.when == (first == null ? When.FAILURE : When.SUCCESS)) {
        continue;
      }
      try {
        step.action.run();
      } catch (Throwable failure) {
        interrupted |= failure instanceof InterruptedException;
        if (first == null) {
          boolean unchecked = failure instanceof RuntimeException || failure instanceof Error;
          first = unchecked ? failure : new ReleaseException(failure);
        } else {
          suppress(first, failure);
        }
      }
    }
    if (interrupted) {
      // Only now, so that the flag cannot cut the remaining releases short.
      Thread.currentThread().interrupt();
    }
    if (earlier == null && first instanceof Error error) {
      throw error;
    }
    if (earlier == null && first instanceof RuntimeException exception) {
      throw exception;
    }
  }

  @SuppressWarnings("ReferenceEquality") // A broken resource may throw one instance again.
  private static void suppress(Throwable first, Throwable later) {
    if (later != first) {
      first.addSuppressed(later);
    }
  }

  /** A scope's first failure was a checked exception from a release, which is the cause. */
  public static final class ReleaseException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** Makes one, as a test may to imitate a failed release. */
    public ReleaseException(Throwable cause) {
      super(cause);
    }
  }
}
