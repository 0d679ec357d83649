package dev.cistern.http.internal.apache;

import dev.cistern.http.Phase;
import dev.cistern.http.internal.call.IoFailures;
import dev.cistern.http.internal.call.ResponseBody;
import dev.cistern.http.internal.call.TooManyRedirectsException;
import dev.cistern.http.internal.socket.BulkInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.SocketTimeoutException;
import java.net.http.HttpConnectTimeoutException;
import java.net.http.HttpTimeoutException;
import org.apache.hc.client5.http.ClientProtocolException;
import org.apache.hc.client5.http.ConnectTimeoutException;
import org.apache.hc.client5.http.RedirectException;
import org.apache.hc.core5.http.ConnectionRequestTimeoutException;

/** Gives a call's failure the type that code written for Apache HttpClient catches. */
final class ApacheErrors {
  private ApacheErrors() {}

  static IOException translate(IOException failure, Phase phase) {
    String message = failure.getMessage();
    if (IoFailures.has(failure, TooManyRedirectsException.class)) {
      return new ClientProtocolException(message, new RedirectException(message, failure));
    } else if (!(failure instanceof HttpTimeoutException)) {
      return failure;
    }
    IOException timeout;
    if (failure instanceof HttpConnectTimeoutException) {
      timeout = new ConnectTimeoutException(message);
    } else if (phase == Phase.POOL_WAIT) {
      timeout = new ConnectionRequestTimeoutException(message);
    } else {
      timeout = new SocketTimeoutException(message);
    }
    timeout.initCause(failure);
    return timeout;
  }

  /** Returns the body as a stream whose failures are translated. */
  static InputStream translating(ResponseBody body) {
    return new BulkInputStream() {
      @Override
      public int read(byte[] bytes, int offset, int length) throws IOException {
        try {
          return body.read(bytes, offset, length);
        } catch (IOException e) {
          throw translate(e, Phase.RESPONSE_BODY);
        }
      }

      @Override
      public int available() throws IOException {
        return body.available();
      }

      @Override
      public void close() {
        body.close();
      }
    };
  }
}
