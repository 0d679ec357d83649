package dev.cistern.spring.internal.web;

import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.OutputStream;
import java.io.Writer;
import java.util.List;
import org.springframework.core.MethodParameter;
import org.springframework.core.ReactiveAdapter;
import org.springframework.core.ReactiveAdapterRegistry;
import org.springframework.core.ResolvableType;
import org.springframework.core.io.Resource;
import org.springframework.http.HttpEntity;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.servlet.HandlerInterceptor;
import org.springframework.web.servlet.mvc.method.annotation.ResponseBodyEmitter;
import org.springframework.web.servlet.mvc.method.annotation.StreamingResponseBody;

/**
 * Lifts the request's deadline from a handler that streams. That is told from the handler's
 * signature, before it runs: lifting later would also lift deadlines that the handler has set.
 */
public final class StreamingExemption implements HandlerInterceptor {
  private static final List<Class<?>> STREAMED =
      List.of(StreamingResponseBody.class, ResponseBodyEmitter.class, Resource.class);

  @Override
  public boolean preHandle(
      HttpServletRequest request, HttpServletResponse response, Object handler) {
    if (RequestFilter.hasDeadline(request)
        && handler instanceof HandlerMethod method
        && (streams(method) || isActuator(method))) {
      RequestFilter.liftDeadline(request);
    }
    return true;
  }

  private static boolean streams(HandlerMethod method) {
    for (MethodParameter parameter : method.getMethodParameters()) {
      Class<?> type = parameter.getParameterType();
      if (OutputStream.class.isAssignableFrom(type)
          || Writer.class.isAssignableFrom(type)
          || (ServletResponse.class.isAssignableFrom(type) && method.isVoid())) {
        return true;
      }
    }
    ResolvableType returned = ResolvableType.forMethodParameter(method.getReturnType());
    Class<?> body =
        (HttpEntity.class.isAssignableFrom(returned.toClass())
                ? returned.as(HttpEntity.class).getGeneric()
                : returned)
            .toClass();
    ReactiveAdapter reactive = ReactiveAdapterRegistry.getSharedInstance().getAdapter(body);
    return STREAMED.stream().anyMatch(type -> type.isAssignableFrom(body))
        || (reactive != null && reactive.isMultiValue());
  }

  /** Its base path may be the root, and health groups may have paths of their own. */
  private static boolean isActuator(HandlerMethod method) {
    String name = method.getBeanType().getName();
    return name.startsWith("org.springframework.boot.") && name.contains(".actuate.");
  }
}
