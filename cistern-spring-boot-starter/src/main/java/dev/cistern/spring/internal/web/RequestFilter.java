package dev.cistern.spring.internal.web;

import dev.cistern.Deadline;
import dev.cistern.DeadlineExceededException;
import dev.cistern.PoolUnavailableException;
import dev.cistern.spring.internal.Causes;
import dev.cistern.spring.internal.CisternProperties;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;
import org.springframework.util.AntPathMatcher;
import org.springframework.web.filter.OncePerRequestFilter;
import org.springframework.web.util.UrlPathHelper;

/**
 * Runs a request inside its deadline, and answers 503 when time or a pool ran out. Clients and
 * gateways retry a 503, so a request that may have changed anything keeps its 500.
 */
public final class RequestFilter extends OncePerRequestFilter implements Ordered {
  // By name, since Spring MVC may be absent.
  private static final String ROUTE =
      "org.springframework.web.servlet.HandlerMapping.bestMatchingPattern";
  private static final String ENTERED = RequestFilter.class.getName() + ".entered";

  private final UnavailableLog log = new UnavailableLog();
  private final AntPathMatcher paths = new AntPathMatcher();
  private final CisternProperties properties;
  private final List<String> exempt;

  public RequestFilter(CisternProperties properties, List<String> exempt) {
    this.properties = properties;
    this.exempt = List.copyOf(exempt);
    RequestWrites.install();
  }

  static boolean hasDeadline(HttpServletRequest request) {
    return request.getAttribute(ENTERED) != null;
  }

  static void liftDeadline(HttpServletRequest request) {
    if (request.getAttribute(ENTERED) instanceof Deadline.Entered entered) {
      request.removeAttribute(ENTERED);
      entered.close();
    }
  }

  /**
   * Inside Spring's observation filter, which must see the 503; outside sessions and security,
   * which may use the database.
   */
  @Override
  public int getOrder() {
    return HIGHEST_PRECEDENCE + 10;
  }

  @Override
  protected void doFilterInternal(
      HttpServletRequest request, HttpServletResponse response, FilterChain chain)
      throws ServletException, IOException {
    Deadline deadline = deadlineFor(request);
    RequestWrites writes = RequestWrites.begin(deadline);
    try (writes;
        Deadline.Entered entered = deadline == null ? null : deadline.enter()) {
      request.setAttribute(ENTERED, entered);
      chain.doFilter(request, response);
    } catch (ServletException | IOException | RuntimeException failure) {
      Throwable timeout = timeoutCause(failure, deadline);
      if (timeout == null
          || writes.happened()
          || response.isCommitted()
          || !answersUnavailable(request)) {
        throw failure;
      }
      // A pool logs the borrowers that it turns away.
      if (Causes.of(failure).noneMatch(PoolUnavailableException.class::isInstance)) {
        Object route = request.getAttribute(ROUTE);
        log.record(Objects.toString(route, "/**"), loggable(timeout));
      }
      response.sendError(HttpServletResponse.SC_SERVICE_UNAVAILABLE);
    } finally {
      request.removeAttribute(ENTERED);
    }
  }

  private @Nullable Deadline deadlineFor(HttpServletRequest request) {
    Duration budget = properties.requestDeadline();
    if (budget == null) {
      return null;
    }
    String path = UrlPathHelper.defaultInstance.getPathWithinApplication(request);
    return exempt.stream().anyMatch(pattern -> paths.match(pattern, path))
        ? null
        : Deadline.after(budget);
  }

  /** Writes that bypass Cistern go unseen, so an unsafe method gets 503 only on request. */
  private boolean answersUnavailable(HttpServletRequest request) {
    Boolean chosen = properties.answerUnavailable();
    return chosen != null ? chosen : RequestWrites.isSafe(request.getMethod());
  }

  /** Returns the cause that best says that time or a pool ran out, if any does. */
  private static @Nullable Throwable timeoutCause(Exception failure, @Nullable Deadline deadline) {
    boolean expired = deadline != null && deadline.isExpired();
    return Causes.of(failure)
        .filter(
            cause ->
                isOurs(cause)
                    || cause instanceof SQLTimeoutException
                    || (expired && (cause instanceof SQLException || cause instanceof IOException)))
        .reduce((outer, inner) -> isOurs(outer) ? outer : inner)
        .orElse(null);
  }

  private static boolean isOurs(Throwable cause) {
    return cause instanceof PoolUnavailableException || cause instanceof DeadlineExceededException;
  }

  /**
   * Keeps the stack, and drops the messages of drivers and frameworks, which quote SQL and URLs.
   */
  private static Throwable loggable(Throwable timeout) {
    Exception bare =
        new Exception(isOurs(timeout) ? timeout.toString() : timeout.getClass().getName());
    bare.setStackTrace(timeout.getStackTrace());
    return bare;
  }
}
