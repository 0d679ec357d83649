package dev.cistern.benchmarks.http;

import java.net.URI;
import java.util.concurrent.Callable;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;

/** GETs of 1 KiB on kept connections. */
@State(Scope.Benchmark)
@Warmup(iterations = 4, time = 1)
@Measurement(iterations = 1, time = 2)
public class KeepAliveGet {
  static final int BODY = 1024;

  @Param(Clients.SEND)
  public String contender = "";

  @Param("")
  public String url = "";

  private Callable<byte[]> client = () -> new byte[0];

  @Setup
  public void open() {
    client = Clients.open(contender, URI.create(url));
  }

  @Benchmark
  public byte[] get() throws Exception {
    byte[] body = client.call();
    if (body.length != BODY) {
      throw new IllegalStateException(contender + " got " + body.length + " bytes");
    }
    return body;
  }
}
