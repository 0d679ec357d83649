package dev.cistern.http.internal.apache;

import dev.cistern.http.internal.call.ResponseBody;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Objects;
import org.apache.hc.core5.function.Supplier;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http.io.entity.AbstractHttpEntity;
import org.jspecify.annotations.Nullable;

/** A response's body. As in Apache's client, gzip is undone unless the request turns that off. */
final class ApacheEntity extends AbstractHttpEntity {
  private final ResponseBody body;
  private final boolean gzip;
  private @Nullable InputStream content;

  ApacheEntity(ClassicHttpResponse head, ResponseBody body, boolean decompress) {
    this(head, body, value(head, "Content-Encoding"), decompress);
  }

  private ApacheEntity(
      ClassicHttpResponse head, ResponseBody body, @Nullable String coding, boolean decompress) {
    super(
        value(head, "Content-Type"), isGzip(coding, decompress) ? null : coding, body.isChunked());
    this.body = body;
    this.gzip = isGzip(coding, decompress) && body.length() != 0;
    if (gzip) {
      head.removeHeaders("Content-Encoding");
      head.removeHeaders("Content-Length");
    }
  }

  @Override
  public InputStream getContent() {
    if (content == null) {
      InputStream raw = ApacheErrors.translating(body);
      content = gzip ? new LazyGzipStream(raw) : raw;
    }
    return content;
  }

  @Override
  public long getContentLength() {
    return gzip ? -1 : Math.max(-1, body.length());
  }

  @Override
  public Supplier<List<? extends Header>> getTrailers() {
    return body::trailers;
  }

  @Override
  public boolean isStreaming() {
    return true;
  }

  @Override
  public void close() throws IOException {
    Objects.requireNonNullElse(content, body).close();
  }

  private static boolean isGzip(@Nullable String coding, boolean decompress) {
    return decompress && ("gzip".equalsIgnoreCase(coding) || "x-gzip".equalsIgnoreCase(coding));
  }

  private static @Nullable String value(ClassicHttpResponse head, String name) {
    Header header = head.getFirstHeader(name);
    return header == null ? null : header.getValue();
  }
}
