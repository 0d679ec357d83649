package dev.cistern.buffer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.IllegalBlockingModeException;
import java.nio.channels.Pipe;
import java.util.Random;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@SuppressWarnings("MustBeClosedChecker")
class PooledOutputStreamTest {
  @AutoClose private final BufferPool pool = BufferPool.builder().build();

  @ParameterizedTest
  @CsvSource({"false,1048576", "true,1048576", "false,1000"})
  void holdsWhatAByteArrayOutputStreamWould(boolean direct, int largest) throws IOException {
    Random random = new Random(1);
    byte[] source = new byte[50_000];
    random.nextBytes(source);
    try (BufferPool buffers = BufferPool.builder().direct(direct).maxBufferSize(largest).build();
        PooledOutputStream out = buffers.newOutputStream()) {
      for (int writes : new int[] {0, 200, 1, 20}) {
        out.reset();
        assertThat(buffers.stats().inUse()).isZero();
        var expected = new ByteArrayOutputStream();
        for (int i = 0; i < writes; i++) {
          int length = random.nextInt(1 << random.nextInt(16));
          for (OutputStream target : new OutputStream[] {expected, out.unclosable()}) {
            target.write(source, i, length);
            target.write(length);
          }
        }
        var viaStream = new ByteArrayOutputStream();
        var viaChannel = new ByteArrayOutputStream();
        out.writeTo(viaStream);
        out.writeTo(Channels.newChannel(viaChannel));

        assertThat(out.size()).isEqualTo(expected.size());
        assertThat(out.toByteArray())
            .isEqualTo(expected.toByteArray())
            .isEqualTo(viaStream.toByteArray())
            .isEqualTo(viaChannel.toByteArray());
      }
    }
  }

  @Test
  void closedStreamCannotTouchTheNextBorrowersBuffer() throws IOException {
    PooledOutputStream stale = pool.newOutputStream();
    stale.write(1);
    stale.close();

    try (PooledOutputStream next = pool.newOutputStream()) {
      next.write(new byte[] {2, 3});
      next.unclosable().close();
      stale.close();

      assertThatIllegalStateException().isThrownBy(() -> stale.write(9));
      assertThatIllegalStateException()
          .isThrownBy(stale::toByteArray)
          .withMessageContaining("unclosable()");
      assertThat(next.toByteArray()).containsExactly(2, 3);
      assertThat(pool.stats().created()).isEqualTo(1);
    }
  }

  @Test
  void refusesAChannelThatItWouldSpinOn() throws IOException {
    Pipe pipe = Pipe.open();
    try (var sink = pipe.sink();
        var source = pipe.source();
        PooledOutputStream out = pool.newOutputStream()) {
      sink.configureBlocking(false);

      assertThatThrownBy(() -> out.writeTo(sink)).isInstanceOf(IllegalBlockingModeException.class);
    }
  }
}
