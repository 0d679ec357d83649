package dev.cistern.buffer;

import dev.cistern.Registration;
import dev.cistern.internal.util.Scheduler;
import java.time.Duration;
import java.util.Comparator;
import java.util.PriorityQueue;

/** Time that passes only on request, and tasks that run on the thread that asks. */
final class FakeScheduler implements Scheduler {
  private record Task(long due, Runnable action) {}

  private final PriorityQueue<Task> tasks = new PriorityQueue<>(Comparator.comparing(Task::due));
  private long now;

  void advance(Duration time) {
    park(time.toNanos());
  }

  @Override
  public long nanoTime() {
    return now;
  }

  @Override
  public Registration schedule(long delay, Runnable action) {
    Task task = new Task(now + delay, action);
    tasks.add(task);
    return () -> tasks.remove(task);
  }

  @Override
  public void execute(Runnable task) {
    task.run();
  }

  @Override
  public void park(long nanos) {
    long end = now + nanos;
    while (!tasks.isEmpty() && tasks.peek().due <= end) {
      Task task = tasks.remove();
      now = task.due;
      task.action.run();
    }
    now = end;
  }

  @Override
  public Registration retain() {
    return () -> true;
  }
}
