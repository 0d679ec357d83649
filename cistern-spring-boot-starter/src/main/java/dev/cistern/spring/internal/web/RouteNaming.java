package dev.cistern.spring.internal.web;

import dev.cistern.Operation;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.RequestMethod;
import org.springframework.web.servlet.AsyncHandlerInterceptor;
import org.springframework.web.servlet.HandlerMapping;

/** Runs a handler as the operation {@code GET /orders/{id}}. No client can add to the names. */
public final class RouteNaming implements AsyncHandlerInterceptor {
  private static final String STAY = RouteNaming.class.getName();

  /** A forward or an include dispatches again, inside the first handler. */
  private record Stay(Operation.Entered entered, @Nullable Object outer) {}

  @Override
  @SuppressWarnings("MustBeClosedChecker") // Spring calls one of the other two methods.
  public boolean preHandle(
      HttpServletRequest request, HttpServletResponse response, Object handler) {
    String name =
        Objects.toString(RequestMethod.resolve(request.getMethod()), "HTTP")
            + " "
            + Objects.toString(
                request.getAttribute(HandlerMapping.BEST_MATCHING_PATTERN_ATTRIBUTE), "/**");
    request.setAttribute(STAY, new Stay(Operation.named(name).enter(), request.getAttribute(STAY)));
    return true;
  }

  @Override
  public void afterCompletion(
      HttpServletRequest request,
      HttpServletResponse response,
      Object handler,
      @Nullable Exception failure) {
    afterConcurrentHandlingStarted(request, response, handler);
  }

  @Override
  public void afterConcurrentHandlingStarted(
      HttpServletRequest request, HttpServletResponse response, Object handler) {
    if (request.getAttribute(STAY) instanceof Stay stay) {
      request.setAttribute(STAY, stay.outer());
      stay.entered().close();
    }
  }
}
