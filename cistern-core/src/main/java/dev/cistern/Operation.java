package dev.cistern;

import com.google.errorprone.annotations.MustBeClosed;
import dev.cistern.internal.util.ThreadStack;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Names the kind of work that a thread is doing, such as a route or a scheduled job.
 *
 * <pre>{@code
 * Report report = Operation.named("GET /reports/{id}").call(() -> loadReport(id));
 * }</pre>
 *
 * <p>A pool names each {@link Holder}'s operation, learns how long each operation holds a resource,
 * and with {@link Pool.Builder#fairShares} keeps one from crowding out the others. Inside two
 * operations the inner one holds. Other threads do not inherit it.
 *
 * <p>Names should be few, so leave ids out of them. The first 1,000 in a JVM are kept for good, and
 * all later ones count as one operation named "(other)". Equal names give the same instance.
 */
public final class Operation {
  private static final int MOST_NAMES = 1000;
  private static final ThreadStack<Operation> STACK = new ThreadStack<>();
  private static final Operation OTHER = new Operation("(other)");
  private static final Map<String, Operation> NAMED = new ConcurrentHashMap<>();

  private final String name;

  private Operation(String name) {
    this.name = name;
  }

  /**
   * Returns the operation of that name.
   *
   * @throws IllegalArgumentException if the name is blank
   */
  public static Operation named(String name) {
    Operation known = NAMED.get(Objects.requireNonNull(name, "name"));
    return known == null ? add(name) : known;
  }

  /** Returns the innermost operation that this thread is inside. */
  public static Optional<Operation> current() {
    return Optional.ofNullable(STACK.current());
  }

  /** Returns the name. */
  public String name() {
    return name;
  }

  /** Does work inside this operation and returns its result. */
  public <T extends @Nullable Object, E extends Exception> T call(Work<T, E> work) throws E {
    var frame = STACK.push(this);
    try (frame) {
      return work.run();
    }
  }

  /** Does work inside this operation. */
  public <E extends Exception> void run(Action<E> action) throws E {
    var frame = STACK.push(this);
    try (frame) {
      action.run();
    }
  }

  /** Puts this thread inside the operation until it closes the result. */
  @MustBeClosed
  public Entered enter() {
    return new Entered(this);
  }

  @Override
  public String toString() {
    return name;
  }

  private static synchronized Operation add(String name) {
    if (name.isBlank()) {
      throw new IllegalArgumentException(
          "An operation's name is blank. Name the kind of work, such as \"GET /orders/{id}\".");
    }
    return NAMED.size() < MOST_NAMES && !name.equals(OTHER.name)
        ? NAMED.computeIfAbsent(name, Operation::new)
        : NAMED.getOrDefault(name, OTHER);
  }

  /** A thread's stay inside an operation. See {@link #enter}. */
  public static final class Entered implements AutoCloseable {
    private final ThreadStack.Frame<Operation> frame;

    private Entered(Operation operation) {
      frame = STACK.push(operation);
    }

    /**
     * Leaves the operation, and any that was entered inside it and not left. Does nothing the
     * second time.
     *
     * @throws IllegalStateException on a thread other than the one that entered
     */
    @Override
    public void close() {
      frame.closeOnOwnThread("operation", "enter it there too");
    }
  }
}
