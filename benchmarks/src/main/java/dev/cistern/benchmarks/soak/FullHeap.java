package dev.cistern.benchmarks.soak;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cistern.testbed.Database;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;

/**
 * Has a {@link SmallJvm} fill its heap. In this JVM the errors would also hit the relays and the
 * checks.
 */
final class FullHeap implements AutoCloseable {
  /** A class whose initialiser meets a full heap is lost to any program, pool or not. */
  private static final String CLASS_LOST = "Could not initialize class";

  private static final List<Check> NEVER_EXCUSED =
      List.of(
          Check.CONSERVED,
          Check.COMMITS_EXIST,
          Check.ROLLBACKS_DO_NOT,
          Check.OWN_ROWS,
          Check.NO_BLEED);

  private final Servers servers;
  private final Findings findings;
  private final Random seeds;
  private final Path log = Files.createTempFile("cistern-soak-", ".log");
  private Child child;

  private record Child(Process process, BufferedReader output, Site site) {}

  FullHeap(Servers servers, Random random, Findings findings) throws IOException {
    this.servers = servers;
    this.findings = findings;
    seeds = new Random(random.nextLong());
    child = start();
  }

  Database database() {
    return child.site().database();
  }

  private Child start() throws IOException {
    Database database = servers.newPostgresDatabase();
    Site site = new Site(Site.Kind.POSTGRES, database, database.port());
    Bank.createSchema(site);
    Process process =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx12m",
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=1",
                "-cp",
                System.getProperty("java.class.path"),
                SmallJvm.class.getName(),
                Integer.toString(database.port()),
                database.name(),
                database.password(),
                Long.toString(seeds.nextLong()))
            .redirectError(log.toFile())
            .start();
    Child started = new Child(process, process.inputReader(UTF_8), site);
    String greeting = answerOf(started);
    if (!greeting.startsWith(SmallJvm.WELL)) {
      process.destroyForcibly();
      throw new IllegalStateException("The small JVM did not start: " + greeting);
    }
    return started;
  }

  void strike() throws IOException {
    String answer;
    try {
      child.process().getOutputStream().write('\n');
      child.process().getOutputStream().flush();
      answer = answerOf(child);
    } catch (IOException e) {
      answer = e.toString();
    }
    if (answer.startsWith(SmallJvm.WELL)) {
      findings.add(
          "calls that a full heap ended", Long.parseLong(answer.substring(SmallJvm.WELL.length())));
      return;
    }
    boolean harmsData = NEVER_EXCUSED.stream().map(check -> check + "=").anyMatch(answer::contains);
    if (!harmsData && (answer.contains(CLASS_LOST) || errors().contains(CLASS_LOST))) {
      findings.count("full heaps that cost the JVM a class, and were not judged");
    } else {
      findings.breach(Check.FULL_HEAP, answer);
    }
    stop();
    child = start();
  }

  private String answerOf(Child asked) throws IOException {
    Patience.ofSeconds(120).until(() -> !asked.process().isAlive() || isReady(asked.output()));
    String line = isReady(asked.output()) ? asked.output().readLine() : null;
    if (line != null) {
      return line;
    }
    String errors = errors();
    return "no answer, after " + errors.substring(Math.max(0, errors.length() - 2000));
  }

  private String errors() throws IOException {
    return new String(Files.readAllBytes(log), UTF_8);
  }

  private static boolean isReady(BufferedReader output) {
    try {
      return output.ready();
    } catch (IOException closed) {
      return false;
    }
  }

  private void stop() {
    child.process().destroyForcibly().onExit().join();
  }

  @Override
  public void close() throws IOException {
    stop();
    Files.delete(log);
  }
}
