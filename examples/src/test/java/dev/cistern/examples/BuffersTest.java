package dev.cistern.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.Lease;
import dev.cistern.buffer.BufferPool;
import dev.cistern.buffer.PooledOutputStream;
import dev.cistern.junit.FailOnLeak;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@FailOnLeak
class BuffersTest {
  private final byte[] report = "order,total\n".repeat(20_000).getBytes(UTF_8);

  @Test
  void copiesAFileThroughAPooledBuffer(@TempDir Path folder) throws IOException {
    try (FileChannel source = FileChannel.open(Files.write(folder.resolve("a"), report));
        FileChannel target = FileChannel.open(folder.resolve("b"), CREATE, WRITE)) {
      BufferPool buffers = BufferPool.builder().name("io").direct(true).build();

      try (Lease<ByteBuffer> lease = buffers.borrow(64 * 1024)) {
        ByteBuffer buffer = lease.get();
        while (source.read(buffer) != -1 || buffer.position() > 0) {
          target.write(buffer.flip());
          buffer.compact();
        }
      }
      buffers.close();
    }

    assertThat(folder.resolve("b")).hasBinaryContent(report);
  }

  @Test
  void compressesIntoAPooledStream() throws IOException {
    var response = new ByteArrayOutputStream();

    try (BufferPool buffers = BufferPool.builder().build()) {
      try (PooledOutputStream out = buffers.newOutputStream()) {
        try (OutputStream gzip = new GZIPOutputStream(out.unclosable())) {
          gzip.write(report);
        }
        out.writeTo(response);
      }
    }

    assertThat(new GZIPInputStream(new ByteArrayInputStream(response.toByteArray())))
        .hasBinaryContent(report);
  }
}
