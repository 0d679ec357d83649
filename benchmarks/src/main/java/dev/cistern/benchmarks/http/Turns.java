package dev.cistern.benchmarks.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.URI;
import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/**
 * A contender's side of a {@link Fork}. For each line "THREADS MILLIS" on standard input it sends
 * GETs for that long, and prints how many it made a second.
 */
final class Turns {
  static final int BODY = 1024;

  /** Not counted: the threads start, the caches fill, and clients check their idle connections. */
  private static final long LEAD_IN = 50_000_000;

  private Turns() {}

  /** The arguments are the contender and the URL. */
  public static void main(String[] args) throws Exception {
    Callable<byte[]> client = Clients.open(args[0], URI.create(args[1]));
    ExecutorService workers = Executors.newCachedThreadPool();
    int status = 1;
    try (BufferedReader orders = new BufferedReader(new InputStreamReader(System.in, UTF_8))) {
      for (String line = orders.readLine(); line != null; line = orders.readLine()) {
        String[] order = line.split(" ", 2);
        long nanos = Long.parseLong(order[1]) * 1_000_000;
        long start = System.nanoTime() + LEAD_IN;
        Callable<Long> loop = () -> count(client, start, start + nanos);
        long gets = 0;
        for (Future<Long> share :
            workers.invokeAll(Collections.nCopies(Integer.parseInt(order[0]), loop))) {
          gets += share.get();
        }
        System.out.println(gets * 1e9 / nanos);
      }
      status = 0;
    } catch (Exception e) {
      System.err.println(args[0] + " failed: " + e);
    } finally {
      // Some clients have threads that would keep the JVM alive.
      System.exit(status);
    }
  }

  /** Returns how many GETs ended between the two times. */
  private static long count(Callable<byte[]> client, long start, long end) throws Exception {
    long gets = 0;
    while (true) {
      int length = client.call().length;
      if (length != BODY) {
        throw new IllegalStateException("A body had " + length + " bytes");
      }
      long now = System.nanoTime();
      if (now - end >= 0) {
        return gets;
      }
      if (now - start >= 0) {
        gets++;
      }
    }
  }
}
