package dev.cistern.http;

import feign.Feign;
import feign.RequestLine;
import feign.Retryer;
import feign.hc5.ApacheHttp5Client;
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.stream.Collectors;
import org.apache.hc.client5.http.classic.methods.HttpGet;
import org.apache.hc.client5.http.classic.methods.HttpPost;
import org.apache.hc.core5.http.io.entity.ByteArrayEntity;
import org.apache.hc.core5.http.io.entity.EntityUtils;
import org.springframework.http.client.HttpComponentsClientHttpRequestFactory;
import org.springframework.http.client.JdkClientHttpRequestFactory;
import org.springframework.web.client.RestClient;

/** The ways in which an application reaches the client. Each reads the whole response. */
enum Api {
  SEND {
    @Override
    String call(CisternHttpClient client, URI uri, byte[] upload) throws Exception {
      return client.send(request(uri, upload), BodyHandlers.ofString()).body();
    }
  },
  SEND_ASYNC {
    @Override
    String call(CisternHttpClient client, URI uri, byte[] upload) throws Exception {
      return client.sendAsync(request(uri, upload), BodyHandlers.ofString()).get().body();
    }
  },
  LINES {
    @Override
    String call(CisternHttpClient client, URI uri, byte[] upload) throws Exception {
      try (var lines = client.send(request(uri, upload), BodyHandlers.ofLines()).body()) {
        return lines.collect(Collectors.joining("\n"));
      }
    }
  },
  APACHE {
    @Override
    String call(CisternHttpClient client, URI uri, byte[] upload) throws Exception {
      var request = upload == null ? new HttpGet(uri) : new HttpPost(uri);
      request.setEntity(upload == null ? null : new ByteArrayEntity(upload, null));
      return client.apache().execute(request, reply -> EntityUtils.toString(reply.getEntity()));
    }
  },
  REST_CLIENT_ON_APACHE {
    @Override
    String call(CisternHttpClient client, URI uri, byte[] upload) {
      var factory = new HttpComponentsClientHttpRequestFactory(client.apache());
      return exchange(RestClient.builder().requestFactory(factory).build(), uri, upload);
    }
  },
  REST_CLIENT_ON_JDK {
    @Override
    String call(CisternHttpClient client, URI uri, byte[] upload) {
      var factory = new JdkClientHttpRequestFactory(client);
      return exchange(RestClient.builder().requestFactory(factory).build(), uri, upload);
    }
  },
  FEIGN {
    @Override
    String call(CisternHttpClient client, URI uri, byte[] upload) {
      Remote remote =
          Feign.builder()
              .client(new ApacheHttp5Client(client.apache()))
              .retryer(Retryer.NEVER_RETRY)
              .target(Remote.class, uri.toString());
      return upload == null ? remote.get() : remote.post(upload);
    }
  };

  interface Remote {
    @RequestLine("GET")
    String get();

    @RequestLine("POST")
    @feign.Headers("Content-Type: application/octet-stream")
    String post(byte[] body);
  }

  /** Sends a POST, or without an upload a GET. */
  abstract String call(CisternHttpClient client, URI uri, byte[] upload) throws Exception;

  private static HttpRequest request(URI uri, byte[] upload) {
    HttpRequest.Builder request = HttpRequest.newBuilder(uri);
    return (upload == null ? request : request.POST(BodyPublishers.ofByteArray(upload))).build();
  }

  private static String exchange(RestClient rest, URI uri, byte[] upload) {
    return (upload == null ? rest.get().uri(uri) : rest.post().uri(uri).body(upload))
        .retrieve()
        .body(String.class);
  }
}
