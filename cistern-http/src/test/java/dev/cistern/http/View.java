package dev.cistern.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.InputStream;
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Path;
import org.apache.hc.core5.http.ClassicHttpRequest;
import org.apache.hc.core5.http.io.entity.EntityUtils;
import org.apache.hc.core5.http.io.entity.FileEntity;
import org.apache.hc.core5.http.io.entity.InputStreamEntity;
import org.apache.hc.core5.http.io.entity.StringEntity;
import org.apache.hc.core5.http.message.BasicClassicHttpRequest;

/**
 * The two views of the client, for any request. A body is null, a String, a Path or an InputStream.
 */
enum View {
  JDK {
    @Override
    Reply send(CisternHttpClient client, String method, URI uri, Object body, String... headers)
        throws Exception {
      BodyPublisher publisher = BodyPublishers.noBody();
      if (body instanceof String text) {
        publisher = BodyPublishers.ofString(text, ISO_8859_1);
      } else if (body instanceof Path file) {
        publisher = BodyPublishers.ofFile(file);
      } else if (body instanceof InputStream in) {
        publisher = BodyPublishers.ofInputStream(() -> in);
      }
      HttpRequest.Builder request = HttpRequest.newBuilder(uri).method(method, publisher);
      for (String header : headers) {
        request.headers(header.split(": ", 2));
      }
      var response = client.send(request.build(), BodyHandlers.ofString(ISO_8859_1));
      return new Reply(response.statusCode(), response.body());
    }
  },
  APACHE {
    @Override
    Reply send(CisternHttpClient client, String method, URI uri, Object body, String... headers)
        throws Exception {
      ClassicHttpRequest request = new BasicClassicHttpRequest(method, uri);
      if (body instanceof String text) {
        request.setEntity(new StringEntity(text, ISO_8859_1));
      } else if (body instanceof Path file) {
        request.setEntity(new FileEntity(file.toFile(), null));
      } else if (body instanceof InputStream in) {
        request.setEntity(new InputStreamEntity(in, null));
      }
      for (String header : headers) {
        String[] parts = header.split(": ", 2);
        request.addHeader(parts[0], parts[1]);
      }
      return client
          .apache()
          .execute(
              request,
              reply ->
                  new Reply(
                      reply.getCode(),
                      reply.getEntity() == null
                          ? ""
                          : EntityUtils.toString(reply.getEntity(), ISO_8859_1)));
    }
  };

  record Reply(int status, String body) {}

  /** Each header is "Name: value". */
  abstract Reply send(
      CisternHttpClient client, String method, URI uri, Object body, String... headers)
      throws Exception;

  Reply get(CisternHttpClient client, URI uri) throws Exception {
    return send(client, "GET", uri, null);
  }
}
