package dev.cistern.http2.internal;

import dev.cistern.http.internal.call.Headers;
import dev.cistern.http.internal.call.Request;
import java.net.ProtocolException;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http.HttpVersion;
import org.apache.hc.core5.http.message.BasicClassicHttpResponse;
import org.apache.hc.core5.http.message.BasicHeader;
import org.apache.hc.core5.http.message.HeaderGroup;
import org.apache.hc.core5.http2.hpack.HPackDecoder;
import org.apache.hc.core5.http2.hpack.HPackEncoder;
import org.jspecify.annotations.Nullable;

/** Converts between messages and HTTP/2's lists of fields. */
final class HeaderBlocks {
  /** The limit on a response's headers, interim responses and trailers included, as in HTTP/1.1. */
  static final int MAX_BYTES = 384 * 1024;

  static final int MAX_FIELDS = 1000;

  /** The size of HPACK's dynamic tables: the protocol's default. */
  static final int TABLE_SIZE = 4096;

  private static final Set<String> OF_HTTP_1 =
      Set.of("host", "connection", "keep-alive", "proxy-connection", "upgrade", "http2-settings");

  /** Kept out of the shared table, where another caller could guess them by compressed sizes. */
  private static final Set<String> SECRET = Set.of("authorization", "cookie");

  private HeaderBlocks() {}

  /** Without a charset, the library takes a character for a byte. */
  static HPackEncoder newEncoder() {
    return new HPackEncoder(TABLE_SIZE, (Charset) null);
  }

  static HPackDecoder newDecoder() {
    return new HPackDecoder(TABLE_SIZE, (Charset) null);
  }

  static List<Header> ofRequest(Request request) {
    HeaderGroup headers = Headers.toSend(request);
    List<Header> fields = new ArrayList<>();
    fields.add(new BasicHeader(":method", request.method()));
    fields.add(new BasicHeader(":scheme", request.origin().scheme()));
    fields.add(new BasicHeader(":authority", clean(headers.getFirstHeader("Host").getValue())));
    fields.add(new BasicHeader(":path", request.target()));
    addFields(Arrays.asList(headers.getHeaders()), fields);
    return fields;
  }

  static void addFields(List<? extends Header> headers, List<Header> fields) {
    for (Header header : headers) {
      String name = header.getName().toLowerCase(Locale.ROOT);
      String value = clean(header.getValue());
      if (!OF_HTTP_1.contains(name) && (!name.equals("te") || value.equalsIgnoreCase("trailers"))) {
        fields.add(new BasicHeader(name, value, header.isSensitive() || SECRET.contains(name)));
      }
    }
  }

  /** Its errors quote nothing of the response, which may hold a cookie. */
  static ClassicHttpResponse toResponse(List<Header> fields) throws ProtocolException {
    boolean hasStatus = !fields.isEmpty() && fields.get(0).getName().equals(":status");
    String status = hasStatus ? fields.get(0).getValue() : "";
    if (status.length() != 3
        || status.charAt(0) == '0'
        || status.equals("101")
        || !isDigits(status)) {
      throw malformed("no valid status");
    }
    ClassicHttpResponse head = new BasicClassicHttpResponse(Integer.parseInt(status));
    head.setVersion(HttpVersion.HTTP_2);
    checked(fields.subList(1, fields.size())).forEach(head::addHeader);
    return head;
  }

  static List<Header> checked(List<Header> fields) throws ProtocolException {
    for (Header field : fields) {
      String name = field.getName();
      String value = field.getValue();
      boolean valid =
          !name.isEmpty()
              && value.indexOf(0) < 0
              && value.indexOf('\r') < 0
              && value.indexOf('\n') < 0;
      for (int i = 0; valid && i < name.length(); i++) {
        char c = name.charAt(i);
        valid = c > ' ' && c < 127 && c != ':' && (c < 'A' || c > 'Z');
      }
      if (!valid) {
        throw malformed("a forbidden character in a header");
      }
    }
    return fields;
  }

  static ProtocolException malformed(String fault) {
    return new ProtocolException("the response is not valid HTTP/2 (" + fault + ")");
  }

  static String limitExceeded() {
    return "the response headers are over the limit of %d KiB or %d fields"
        .formatted(MAX_BYTES / 1024, MAX_FIELDS);
  }

  private static boolean isDigits(String text) {
    return text.chars().allMatch(c -> c >= '0' && c <= '9');
  }

  /** Replaces what cannot be sent, as the HTTP/1.1 writer does. */
  private static String clean(@Nullable String value) {
    char[] text = value == null ? new char[0] : value.toCharArray();
    for (int i = 0; i < text.length; i++) {
      if (text[i] > 255) {
        text[i] = '?';
      } else if (text[i] < ' ' && text[i] != '\t') {
        text[i] = ' ';
      }
    }
    return new String(text).trim();
  }
}
