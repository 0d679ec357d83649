package dev.cistern.jdbc.internal.handle;

import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.session.SqlCall;
import dev.cistern.jdbc.internal.session.SqlErrors;
import dev.cistern.jdbc.internal.sql.SqlSyntax;
import java.lang.reflect.Method;
import java.math.BigDecimal;
import java.sql.Array;
import java.sql.Blob;
import java.sql.Clob;
import java.sql.Connection;
import java.sql.Ref;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLXML;
import java.sql.Struct;
import java.sql.Types;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * An array that was copied when the driver gave it, so that it can be read and bound after its loan
 * has ended, without the connection that it came from.
 */
final class ArrayValue extends ForwardingArray {
  /** Only PostgreSQL's arrays have it. */
  private static final ClassValue<Optional<Method>> IS_BINARY =
      new ClassValue<>() {
        @Override
        protected Optional<Method> computeValue(Class<?> type) {
          return Arrays.stream(type.getMethods())
              .filter(method -> method.getName().equals("isBinary"))
              .filter(method -> type.getName().endsWith(".PgArray"))
              .findAny();
        }
      };

  /** Stands for elements that the driver cannot turn into Java's types. */
  private static final Object[] UNDECODED = {};

  private final String typeName;
  private final int type;
  private final Object[] elements;

  /** PostgreSQL's own text, which keeps the bounds and whatever Java's types would round. */
  private final @Nullable String literal;

  /** Whether the driver holds it in PostgreSQL's binary form, which it can send on any session. */
  private final boolean binary;

  private boolean freed;

  private ArrayValue(SessionBinding binding, Array raw, Object[] elements) throws SQLException {
    super(binding, raw);
    this.elements = elements;
    typeName = raw.getBaseTypeName();
    type = raw.getBaseType();
    Method isBinary = IS_BINARY.get(raw.getClass()).orElse(null);
    try {
      binary = isBinary != null && (boolean) isBinary.invoke(raw);
    } catch (ReflectiveOperationException e) {
      throw new SQLException("The driver does not tell how it holds an array", e);
    }
    // A wrapper's array has another class, and the same text.
    String text =
        !binary && binding.session.dialect.syntax() == SqlSyntax.POSTGRESQL ? raw.toString() : "";
    literal = text != null && (text.startsWith("{") || text.startsWith("[")) ? text : null;
  }

  /** One row of an array with several dimensions. */
  private ArrayValue(ArrayValue whole, Object[] elements) {
    super(whole.binding, whole.raw());
    this.elements = elements;
    typeName = whole.typeName;
    type = whole.type;
    binary = false;
    literal = null;
  }

  /** Returns null if the driver cannot give the elements, or they need their connection. */
  static @Nullable ArrayValue copyOf(SessionBinding binding, Array raw) throws SQLException {
    return binding.callLight(() -> tryCopy(binding, raw)).orElse(null);
  }

  private static Optional<ArrayValue> tryCopy(SessionBinding binding, Array raw)
      throws SQLException {
    Object elements = tryTo(binding, raw::getArray).orElse(UNDECODED);
    return elements instanceof Object[] values && areValues(values)
        ? tryTo(binding, () -> new ArrayValue(binding, raw, values))
            .filter(copy -> copy.isDecoded() || copy.literal != null)
        : Optional.empty();
  }

  /** Passes over a failure, since the borrower may only want to pass the array on. */
  private static <T> Optional<T> tryTo(SessionBinding binding, SqlCall<T> read)
      throws SQLException {
    try {
      return Optional.ofNullable(read.call());
    } catch (SQLException e) {
      Dialect dialect = binding.session.dialect;
      if (dialect.isFatal(e) || dialect.isCancellation(e)) {
        throw e;
      }
      return Optional.empty();
    } catch (RuntimeException e) {
      return Optional.empty();
    }
  }

  @SuppressWarnings("ReferenceEquality")
  private boolean isDecoded() {
    return elements != UNDECODED;
  }

  private static boolean areValues(@Nullable Object[] elements) {
    for (Object element : elements) {
      if (element == null || element instanceof Number || element instanceof String) {
        continue;
      }
      if (element instanceof Object[] inner ? !areValues(inner) : isAttached(element)) {
        return false;
      }
    }
    return true;
  }

  private static boolean isAttached(Object element) {
    return element instanceof Array
        || element instanceof Blob
        || element instanceof Clob
        || element instanceof SQLXML
        || element instanceof Struct
        || element instanceof Ref
        || element instanceof ResultSet;
  }

  /** Returns what a driver takes as this parameter on another loan. */
  Array on(SessionBinding other) throws SQLException {
    checkNotFreed();
    if (binary
        || (binding.session.dialect.syntax() == SqlSyntax.GENERIC && mayBeRounded(elements))) {
      return raw();
    }
    // PostgreSQL's driver sends the text of an array that is not its own.
    return literal != null
        ? this
        : other.callLight(() -> other.session.connection.createArrayOf(typeName, elements));
  }

  /** A type's name says nothing of its scale, and java.sql.Time has no fraction to speak of. */
  private static boolean mayBeRounded(@Nullable Object[] elements) {
    return Arrays.stream(elements)
        .anyMatch(
            element ->
                element instanceof Object[] inner
                    ? mayBeRounded(inner)
                    : element instanceof BigDecimal || element instanceof java.util.Date);
  }

  private void checkNotFreed() throws SQLException {
    if (freed) {
      throw new SQLException("The array has been freed", "HY010");
    }
  }

  @Override
  public String getBaseTypeName() {
    return typeName;
  }

  @Override
  public int getBaseType() {
    return type;
  }

  @Override
  public Object getArray() throws SQLException {
    return isDecoded() ? getArray(1, elements.length) : attached().getArray();
  }

  @Override
  public Object getArray(long index, int count) throws SQLException {
    if (!isDecoded()) {
      return attached().getArray(index, count);
    }
    checkRange(index, count);
    // Drivers differ on what a count of zero means.
    return count == 0 && elements.length > 0 && binding.isOpen()
        ? super.getArray(index, count)
        : copy(elements, (int) index - 1, count);
  }

  private void checkRange(long index, int count) throws SQLException {
    checkNotFreed();
    if (index < 1 || count < 0 || index - 1 > elements.length - count) {
      throw new SQLException(
          "An array of %d elements has no %d from index %d"
              .formatted(elements.length, count, index),
          "2202E");
    }
  }

  @SuppressWarnings("JavaUtilDate") // JDBC's types are made of it.
  private static Object[] copy(Object[] elements, int from, int count) {
    Object[] copy = Arrays.copyOfRange(elements, from, from + count);
    for (int i = 0; i < count; i++) {
      if (copy[i] instanceof Object[] inner) {
        copy[i] = copy(inner, 0, inner.length);
      } else if (copy[i] instanceof byte[] bytes) {
        copy[i] = bytes.clone();
      } else if (copy[i] instanceof java.util.Date date) {
        copy[i] = date.clone();
      }
    }
    return copy;
  }

  @Override
  public Object getArray(@Nullable Map<String, Class<?>> map) throws SQLException {
    return map == null || map.isEmpty() ? getArray() : attached().getArray(map);
  }

  @Override
  public Object getArray(long index, int count, @Nullable Map<String, Class<?>> map)
      throws SQLException {
    return map == null || map.isEmpty()
        ? getArray(index, count)
        : attached().getArray(index, count, map);
  }

  @Override
  public ResultSet getResultSet() throws SQLException {
    return isDetached() ? rows(1, elements.length) : attached().getResultSet();
  }

  @Override
  public ResultSet getResultSet(@Nullable Map<String, Class<?>> map) throws SQLException {
    return map == null || map.isEmpty() ? getResultSet() : attached().getResultSet(map);
  }

  @Override
  public ResultSet getResultSet(long index, int count) throws SQLException {
    return isDetached() ? rows(index, count) : attached().getResultSet(index, count);
  }

  @Override
  public ResultSet getResultSet(long index, int count, @Nullable Map<String, Class<?>> map)
      throws SQLException {
    return map == null || map.isEmpty()
        ? getResultSet(index, count)
        : attached().getResultSet(index, count, map);
  }

  private boolean isDetached() throws SQLException {
    ReleasingConnection outer = binding.outer;
    return isDecoded() && !binding.isOpen() && (outer == null || outer.proxy.isClosed());
  }

  private ResultSet rows(long index, int count) throws SQLException {
    checkRange(index, count);
    Object[] values = new Object[count];
    boolean nested = false;
    for (int i = 0; i < count; i++) {
      Object element = elements[(int) index - 1 + i];
      nested |= element instanceof Object[];
      values[i] = element instanceof Object[] inner ? new ArrayValue(this, inner) : element;
    }
    return ArrayRows.of(values, index, nested ? Types.ARRAY : type, typeName);
  }

  /** Returns a handle on an open loan, which with {@code earlyRelease} may be a later one. */
  private Array attached() throws SQLException {
    checkNotFreed();
    ReleasingConnection outer = binding.outer;
    if (binding.isOpen()) {
      return new ForwardingArray(binding, raw());
    }
    if (outer == null || !isDecoded()) {
      throw SqlErrors.closed();
    }
    outer.pin();
    Connection connection = outer.proxy;
    Array again = connection.createArrayOf(typeName, elements);
    return Facade.peel(again) instanceof ArrayValue value ? value.attached() : again;
  }

  @Override
  public void free() throws SQLException {
    freed = true;
    super.free();
  }

  @Override
  public String toString() {
    if (literal != null) {
      return literal;
    }
    return binary || binding.isOpen() ? raw().toString() : Arrays.deepToString(elements);
  }
}
