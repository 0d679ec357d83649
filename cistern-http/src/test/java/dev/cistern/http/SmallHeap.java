package dev.cistern.http;

import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.testbed.http.Peer;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.hc.client5.http.classic.methods.HttpPost;
import org.apache.hc.core5.http.io.entity.InputStreamEntity;

/** Runs programs in a JVM of their own, with a heap of 64 MB. */
final class SmallHeap {
  private static final long GIGABYTE = 1L << 30;

  /** What {@link Gigabyte} prints against {@link #echoLength}. */
  static final List<String> ECHOED = List.of("" + GIGABYTE, "" + GIGABYTE);

  private SmallHeap() {}

  /** Answers with as many bytes as it got. */
  static void echoLength(Peer peer) throws IOException {
    long length = peer.readBody(peer.readHead(), OutputStream.nullOutputStream());
    peer.write("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: " + length + "\r\n\r\n");
    new Zeros(length).transferTo(peer.socket().getOutputStream());
  }

  static List<String> run(Path folder, Class<?> main, Map<String, String> env, String... arguments)
      throws Exception {
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    ProcessBuilder command =
        new ProcessBuilder(
            java,
            "-Xmx64m",
            "-XX:+UseSerialGC",
            "-cp",
            System.getProperty("java.class.path"),
            main.getName());
    command.command().addAll(List.of(arguments));
    command.environment().clear();
    command.environment().putAll(env);
    Path out = folder.resolve("out");
    Path err = folder.resolve("err");
    Process process = command.redirectOutput(out.toFile()).redirectError(err.toFile()).start();
    try {
      assertThat(process.waitFor()).as(Files.readString(err)).isZero();
    } finally {
      process.destroyForcibly();
    }
    return Files.readAllLines(out);
  }

  static final class Gigabyte {
    public static void main(String[] arguments) throws Exception {
      URI uri = URI.create(arguments[0]);
      try (CisternHttpClient client =
          CisternHttpClient.newBuilder().deadline(ofMinutes(2)).build()) {
        AtomicLong received = new AtomicLong();
        client.send(
            HttpRequest.newBuilder(uri)
                .POST(BodyPublishers.ofInputStream(() -> new Zeros(GIGABYTE)))
                .build(),
            BodyHandlers.ofByteArrayConsumer(
                bytes -> bytes.ifPresent(got -> received.addAndGet(got.length))));
        System.out.println(received);
        HttpPost post = new HttpPost(uri);
        post.setEntity(new InputStreamEntity(new Zeros(GIGABYTE), GIGABYTE, null));
        System.out.println(
            client
                .apache()
                .<Long>execute(
                    post,
                    reply ->
                        reply
                            .getEntity()
                            .getContent()
                            .transferTo(OutputStream.nullOutputStream())));
      }
    }
  }

  private static final class Zeros extends InputStream {
    private long left;

    Zeros(long length) {
      left = length;
    }

    @Override
    public int read() {
      return read(new byte[1], 0, 1) < 0 ? -1 : 0;
    }

    @Override
    public int read(byte[] bytes, int offset, int length) {
      int count = (int) Math.min(left, length);
      Arrays.fill(bytes, offset, offset + count, (byte) 0);
      left -= count;
      return count == 0 ? -1 : count;
    }
  }
}
