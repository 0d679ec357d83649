package dev.cistern.cli.probe;

import dev.cistern.cli.common.Durations;
import dev.cistern.cli.common.Environment;
import dev.cistern.cli.common.Failure;
import dev.cistern.cli.common.Text;
import dev.cistern.http.Proxies;
import dev.cistern.http.TrustedRoots;
import java.io.PrintWriter;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.http.HttpRequest;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code cistern probe}. */
@Command(
    name = "probe",
    description =
        "Fetches a URL twice, and shows the proxy, the times, the certificates and who failed.",
    footer = {
      "%nSecrets are masked. Exits with 1 if a request fails, or its status is 400 or more.",
      "For example:",
      "  cistern probe https://localhost:8443/health --cacert corp-root.pem"
    })
public final class ProbeCommand implements Callable<Integer> {
  @Spec private @Nullable CommandSpec spec;

  @Parameters(paramLabel = "URL", description = "What to GET. Without a scheme it is https.")
  private String url = "";

  @Option(
      names = "--cacert",
      paramLabel = "PATH",
      description = "Trust the roots in this file or folder too.")
  private List<Path> roots = new ArrayList<>();

  @Option(
      names = "--timeout",
      paramLabel = "TIME",
      converter = Durations.Seconds.class,
      description = "The deadline of each request (default: 10s).")
  private Duration timeout = Duration.ofSeconds(10);

  @Option(
      names = "-D",
      paramLabel = "NAME=VALUE",
      mapFallbackValue = "",
      description = "Set a system property, as on your service's JVM.")
  private Map<String, String> properties = new HashMap<>();

  @Option(names = "--json", description = "Print JSON.")
  private boolean json;

  @Override
  public Integer call() throws InterruptedException, GeneralSecurityException {
    CommandSpec command = Objects.requireNonNull(spec);
    HttpRequest request = request();
    // Real ones, since the JVM's own proxy selector and trust store read nothing else.
    System.getProperties().putAll(properties);
    Proxies proxies = Proxies.from(Environment.of(command), System.getProperties());
    ProbeReport report = new Probe(request, proxies, witness()).run();
    PrintWriter out = command.commandLine().getOut();
    if (json) {
      out.println(Text.json(report));
    } else {
      report.print(out);
    }
    return report.ok() ? 0 : 1;
  }

  private HttpRequest request() {
    String typed = url.strip();
    try {
      URI uri = new URI(typed.matches("(?s)\\w+:/.*") ? typed : "https://" + typed);
      // The client's own rules decide what a valid host is.
      var unused = Proxies.from(Map.of(), new Properties()).explain(uri);
      if (uri.getScheme().matches("(?i)https?")) {
        return new ProbeRequest(uri, timeout);
      }
    } catch (URISyntaxException | IllegalArgumentException quotesTheUrl) {
      // Its message may show a password.
    }
    throw new Failure(
        "the URL is not valid. Write it as http[s]://host[:port]/path, percent-encoded.");
  }

  private RecordingTrustManager witness() {
    try {
      return new RecordingTrustManager(TrustedRoots.trustManager(roots.toArray(Path[]::new)));
    } catch (IllegalArgumentException | IllegalStateException e) {
      throw new Failure("%s", String.valueOf(e.getMessage()));
    }
  }
}
