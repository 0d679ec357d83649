package dev.cistern.http;

import static dev.cistern.testbed.http.ScriptedServer.response;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.cistern.testbed.Authority;
import dev.cistern.testbed.http.Peer;
import dev.cistern.testbed.http.ScriptedServer;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;
import org.apache.hc.core5.http2.config.H2Param;
import org.apache.hc.core5.http2.config.H2Setting;
import org.apache.hc.core5.http2.frame.DefaultFrameFactory;
import org.apache.hc.core5.http2.frame.FrameFactory;
import org.apache.hc.core5.http2.frame.FrameFlag;
import org.apache.hc.core5.http2.frame.FrameType;
import org.apache.hc.core5.http2.frame.RawFrame;
import org.apache.hc.core5.http2.hpack.HPackDecoder;
import org.apache.hc.core5.http2.hpack.HPackEncoder;
import org.apache.hc.core5.http2.impl.io.FrameInputBuffer;
import org.apache.hc.core5.http2.impl.io.FrameOutputBuffer;
import org.apache.hc.core5.util.ByteArrayBuffer;

/** The server's side of an HTTP/2 connection, which sends what its script says, however wrong. */
final class Http2Peer {
  interface Script {
    void run(Http2Peer peer) throws Exception;
  }

  record Asked(int stream, Map<String, String> headers, boolean ended) {
    String path() {
      return headers.get(":path");
    }
  }

  static final FrameFactory FRAMES = DefaultFrameFactory.INSTANCE;
  private static final SSLContext TLS =
      Authority.shared().issue("localhost", "127.0.0.1").serverContext();

  final Peer tcp;
  private final SSLSocket socket;
  private final FrameInputBuffer in = new FrameInputBuffer(16_384);
  private final FrameOutputBuffer out = new FrameOutputBuffer(1 << 20);
  private final HPackEncoder encoder = new HPackEncoder(4096, (Charset) null);
  final HPackDecoder decoder = new HPackDecoder(4096, (Charset) null);

  private Http2Peer(Peer tcp) throws IOException {
    this.tcp = tcp;
    socket = (SSLSocket) TLS.getSocketFactory().createSocket(tcp.socket(), null, true);
    socket.setHandshakeApplicationProtocolSelector((any, offered) -> offered.get(0));
    socket.startHandshake();
  }

  /** Runs the script after the prefaces, and answers "1.1" to a client that offers no HTTP/2. */
  static ScriptedServer.Script serving(Script script, H2Setting... settings) {
    return withoutSettings(
        peer -> {
          peer.send(FRAMES.createSettings(settings));
          peer.send(FRAMES.createWindowUpdate(0, 1 << 20));
          script.run(peer);
          peer.socket.getInputStream().transferTo(OutputStream.nullOutputStream());
        });
  }

  static ScriptedServer.Script withoutSettings(Script script) {
    return tcp -> {
      Http2Peer peer = new Http2Peer(tcp);
      peer.socket.getInputStream().readNBytes(24);
      if (peer.socket.getApplicationProtocol().equals("h2")) {
        script.run(peer);
      } else {
        peer.socket
            .getOutputStream()
            .write(response(200, "1.1", "Connection: close").getBytes(ISO_8859_1));
        tcp.awaitClose();
      }
    };
  }

  static URI uri(ScriptedServer server, String path) {
    return URI.create("https://127.0.0.1:" + server.port() + path);
  }

  /** Returns the next frame of one of the types, and answers PINGs on the way. */
  RawFrame next(FrameType... types) throws IOException {
    while (true) {
      RawFrame frame = in.read(socket.getInputStream());
      if (Stream.of(types).anyMatch(frame::isType)) {
        return frame;
      } else if (frame.isType(FrameType.PING)) {
        send(FRAMES.createPingAck(frame.getPayload()));
      }
    }
  }

  Asked request() throws Exception {
    RawFrame first = next(FrameType.HEADERS);
    ByteArrayBuffer block = new ByteArrayBuffer(256);
    block.append(first.getPayload());
    for (RawFrame frame = first;
        !frame.isFlagSet(FrameFlag.END_HEADERS);
        block.append(frame.getPayload())) {
      frame = next(FrameType.CONTINUATION);
    }
    Map<String, String> headers = new LinkedHashMap<>();
    decoder
        .decodeHeaders(ByteBuffer.wrap(block.toByteArray()))
        .forEach(header -> headers.put(header.getName(), header.getValue()));
    return new Asked(first.getStreamId(), headers, first.isFlagSet(FrameFlag.END_STREAM));
  }

  /** Reads a body that fits a stream's first window. */
  String body(Asked asked) throws IOException {
    StringBuilder body = new StringBuilder();
    for (boolean ended = asked.ended; !ended; ) {
      RawFrame frame = next(FrameType.DATA);
      if (frame.getStreamId() == asked.stream) {
        body.append(frame.getLength() == 0 ? "" : ISO_8859_1.decode(frame.getPayload()));
        ended = frame.isFlagSet(FrameFlag.END_STREAM);
      }
    }
    return body.toString();
  }

  /** Answers each request with its own body, or else with "ok". */
  void echo() throws Exception {
    while (true) {
      Asked asked = request();
      answer(asked.stream, asked.ended ? "ok" : body(asked));
    }
  }

  /** Sends the first request's body back as it comes, and takes more only as that leaves. */
  void pipe() throws Exception {
    long window = 0;
    for (ByteBuffer settings = next(FrameType.SETTINGS).getPayload(); settings.hasRemaining(); ) {
      boolean isWindow = settings.getShort() == H2Param.INITIAL_WINDOW_SIZE.getCode();
      int value = settings.getInt();
      window = isWindow ? value : window;
    }
    send(FRAMES.createSettingsAck());
    int stream = request().stream();
    headers(stream, false, ":status: 200");
    Deque<String> held = new ArrayDeque<>();
    for (boolean ended = false; !ended || !held.isEmpty(); ) {
      RawFrame frame = next(FrameType.DATA, FrameType.WINDOW_UPDATE);
      if (frame.isType(FrameType.DATA)) {
        ended = frame.isFlagSet(FrameFlag.END_STREAM);
        if (frame.getLength() > 0) {
          held.add(ISO_8859_1.decode(frame.getPayload()).toString());
        }
      } else if (frame.getStreamId() == stream) {
        window += frame.getPayload().getInt();
      }
      while (!held.isEmpty() && held.element().length() <= window) {
        String part = held.remove();
        window -= part.length();
        data(stream, part, false);
        send(FRAMES.createWindowUpdate(stream, part.length()));
        send(FRAMES.createWindowUpdate(0, part.length()));
      }
    }
    data(stream, "", true);
  }

  void answer(int stream, String body) throws IOException {
    headers(stream, false, ":status: 200");
    for (int at = 0; at < body.length(); at += 16_384) {
      int end = Math.min(body.length(), at + 16_384);
      data(stream, body.substring(at, end), end == body.length());
    }
  }

  /** Each field is "name: value". */
  void headers(int stream, boolean end, String... fields) throws IOException {
    ByteArrayBuffer block = new ByteArrayBuffer(256);
    for (String field : fields) {
      String[] parts = field.split(": ", 2);
      encoder.encodeHeader(block, parts[0], parts[1], false);
    }
    send(FRAMES.createHeaders(stream, ByteBuffer.wrap(block.toByteArray()), true, end));
  }

  void data(int stream, String text, boolean end) throws IOException {
    send(FRAMES.createData(stream, ISO_8859_1.encode(text), end));
  }

  void send(RawFrame frame) throws IOException {
    out.write(frame, socket.getOutputStream());
  }
}
