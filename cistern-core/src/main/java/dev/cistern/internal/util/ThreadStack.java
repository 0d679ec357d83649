package dev.cistern.internal.util;

import org.jspecify.annotations.Nullable;

/**
 * What each thread is inside, innermost on top. Entering and leaving cost one lookup, and no lock
 * or atomic operation. It is a record so that the compiler takes its fields for constants.
 *
 * @param cells each thread's top frame, in an array: a JDK type, so that a thread that has left
 *     everything pins no class loader
 * @param used whether any thread with that remainder of its id has ever entered. False answers
 *     faster than the ThreadLocal, and a thread cannot miss its own write.
 */
@SuppressWarnings("ArrayRecordComponent")
public record ThreadStack<V>(ThreadLocal<@Nullable Object[]> cells, boolean[] used) {
  private static final int STRIPES = 1024;
  // In the middle, so that no two threads write to one cache line.
  private static final int TOP = 16;

  public ThreadStack() {
    this(new ThreadLocal<>(), new boolean[STRIPES]);
  }

  /** Returns this thread's innermost value, if it has one. */
  public @Nullable V current() {
    Frame<V> top = used[stripe()] ? top(cells.get()) : null;
    return top == null ? null : top.value;
  }

  /** Makes the value current, or hides the current one behind null, until the frame is closed. */
  public Frame<V> push(@Nullable V value) {
    @Nullable Object[] cell = cells.get();
    if (cell == null) {
      used[stripe()] = true;
      cell = new Object[2 * TOP];
      cells.set(cell);
    }
    Frame<V> frame = new Frame<>(value, cell);
    cell[TOP] = frame;
    return frame;
  }

  private static int stripe() {
    return (int) Thread.currentThread().getId() & (STRIPES - 1);
  }

  @SuppressWarnings("unchecked")
  private static <V> @Nullable Frame<V> top(@Nullable Object @Nullable [] cell) {
    return cell == null ? null : (Frame<V>) cell[TOP];
  }

  /** One value on one thread's stack. */
  public static final class Frame<V> implements AutoCloseable {
    private final @Nullable V value;
    private final @Nullable Object[] cell;
    private final @Nullable Frame<V> outer;
    private final Thread thread = Thread.currentThread();

    private Frame(@Nullable V value, @Nullable Object[] cell) {
      this.value = value;
      this.cell = cell;
      this.outer = top(cell);
    }

    /** Pops this frame and any above it. Does nothing if it has been popped. */
    @Override
    public void close() {
      for (Frame<V> frame = top(cell); frame != null; frame = frame.outer) {
        if (frame == this) {
          cell[TOP] = outer;
          return;
        }
      }
    }

    /** Like {@link #close}, for a frame that a user may have carried to another thread. */
    public void closeOnOwnThread(String noun, String advice) {
      if (thread != Thread.currentThread()) {
        throw new IllegalStateException(
            "This %s was entered on thread \"%s\" and must be left there. To carry it to another thread, %s."
                .formatted(noun, thread.getName(), advice));
      }
      close();
    }
  }
}
