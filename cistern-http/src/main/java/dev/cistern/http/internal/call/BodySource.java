package dev.cistern.http.internal.call;

import java.io.InputStream;
import java.util.List;
import java.util.function.Supplier;
import org.apache.hc.core5.http.ContentLengthStrategy;
import org.apache.hc.core5.http.Header;

/**
 * A response body as the protocol delivers it.
 *
 * @param length as {@link ContentLengthStrategy} gives it
 * @param reusable whether the carrier may serve another call once the body has been read
 */
public record BodySource(
    InputStream content, long length, Supplier<List<Header>> trailers, boolean reusable) {}
