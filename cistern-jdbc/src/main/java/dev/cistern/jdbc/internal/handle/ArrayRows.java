package dev.cistern.jdbc.internal.handle;

import java.lang.invoke.MethodType;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.sql.Date;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLDataException;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.Time;
import java.sql.Timestamp;
import java.sql.Types;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The result set of an array whose connection is closed: an index and a value in each row. */
final class ArrayRows {
  private static final List<String> COLUMNS = List.of("INDEX", "VALUE");
  private static final Map<Class<?>, Function<Object, Object>> CONVERSIONS =
      Map.ofEntries(
          Map.entry(
              String.class, v -> v instanceof BigDecimal n ? n.toPlainString() : v.toString()),
          Map.entry(BigDecimal.class, ArrayRows::decimal),
          Map.entry(Long.class, v -> whole(v).longValueExact()),
          Map.entry(Integer.class, v -> whole(v).intValueExact()),
          Map.entry(Short.class, v -> whole(v).shortValueExact()),
          Map.entry(Byte.class, v -> whole(v).byteValueExact()),
          Map.entry(Double.class, v -> Double.valueOf(v.toString())),
          Map.entry(Float.class, v -> Float.valueOf(v.toString())),
          Map.entry(Boolean.class, v -> decimal(v).signum() != 0),
          Map.entry(LocalDate.class, v -> ((Date) v).toLocalDate()),
          Map.entry(LocalTime.class, v -> ((Time) v).toLocalTime()),
          Map.entry(LocalDateTime.class, v -> ((Timestamp) v).toLocalDateTime()));

  private final @Nullable Object[] values;
  private final long firstIndex;
  private final int type;
  private final String typeName;

  /** From 0, before the first row, to one past the last. */
  private int row;

  private boolean wasNull;
  private boolean closed;

  private ArrayRows(@Nullable Object[] values, long firstIndex, int type, String typeName) {
    this.values = values;
    this.firstIndex = firstIndex;
    this.type = type;
    this.typeName = typeName;
  }

  static ResultSet of(@Nullable Object[] values, long firstIndex, int type, String typeName) {
    return proxy(ResultSet.class, new ArrayRows(values, firstIndex, type, typeName)::onRows);
  }

  @SuppressWarnings("ReferenceEquality")
  private static <T> T proxy(Class<T> type, InvocationHandler handler) {
    InvocationHandler all =
        (self, method, arguments) ->
            switch (method.getName()) {
              case "equals" -> self == arguments[0];
              case "hashCode" -> System.identityHashCode(self);
              case "toString" -> "The rows of an array";
              case "isWrapperFor" -> ((Class<?>) arguments[0]).isInstance(self);
              case "unwrap" -> convert(self, (Class<?>) arguments[0]);
              default -> handler.invoke(self, method, arguments);
            };
    return type.cast(
        Proxy.newProxyInstance(ArrayRows.class.getClassLoader(), new Class<?>[] {type}, all));
  }

  private @Nullable Object onRows(Object self, Method method, Object[] arguments)
      throws SQLException {
    String name = method.getName();
    if (closed && !name.equals("close") && !name.equals("isClosed")) {
      throw new SQLException("This result set is closed", "24000");
    }
    return switch (name) {
      case "close" -> {
        closed = true;
        yield null;
      }
      case "isClosed" -> closed;
      case "next" -> moveTo(row + 1L);
      case "previous" -> moveTo(row - 1L);
      case "first" -> moveTo(1);
      case "last" -> moveTo(values.length);
      case "beforeFirst" -> moveTo(0);
      case "afterLast" -> moveTo(values.length + 1L);
      case "relative" -> moveTo((long) row + (int) arguments[0]);
      case "absolute" -> {
        int wanted = (int) arguments[0];
        yield moveTo(wanted < 0 ? values.length + 1L + wanted : wanted);
      }
      case "getRow" -> isOnRow() ? row : 0;
      case "isBeforeFirst" -> values.length > 0 && row == 0;
      case "isAfterLast" -> values.length > 0 && row > values.length;
      case "isFirst" -> isOnRow() && row == 1;
      case "isLast" -> isOnRow() && row == values.length;
      case "wasNull" -> wasNull;
      case "findColumn" -> column(arguments[0]);
      case "getMetaData" -> proxy(ResultSetMetaData.class, this::onColumns);
      case "getType" -> ResultSet.TYPE_SCROLL_INSENSITIVE;
      case "getConcurrency" -> ResultSet.CONCUR_READ_ONLY;
      case "getFetchDirection" -> ResultSet.FETCH_FORWARD;
      case "getFetchSize" -> 0;
      case "getStatement", "getWarnings", "clearWarnings", "setFetchSize" -> null;
      default -> {
        if (name.startsWith("get") && method.getParameterCount() == 1) {
          yield read(arguments[0], method.getReturnType());
        }
        if (name.equals("getObject") && arguments[1] instanceof Class<?> wanted) {
          yield read(arguments[0], wanted);
        }
        throw unsupported(method);
      }
    };
  }

  private Object onColumns(Object self, Method method, Object[] arguments) throws SQLException {
    return switch (method.getName()) {
      case "getColumnCount" -> COLUMNS.size();
      case "getColumnName", "getColumnLabel" -> COLUMNS.get(column(arguments[0]) - 1);
      case "getColumnType" -> column(arguments[0]) == 1 ? Types.INTEGER : type;
      case "getColumnTypeName" -> column(arguments[0]) == 1 ? "INTEGER" : typeName;
      case "isNullable" -> ResultSetMetaData.columnNullableUnknown;
      case "getPrecision", "getScale" -> 0;
      case "getTableName", "getSchemaName", "getCatalogName" -> "";
      default -> throw unsupported(method);
    };
  }

  private boolean moveTo(long wanted) {
    row = (int) Math.max(0, Math.min(wanted, values.length + 1L));
    return isOnRow();
  }

  private boolean isOnRow() {
    return row >= 1 && row <= values.length;
  }

  private static int column(Object key) throws SQLException {
    int column =
        key instanceof Integer number
            ? number
            : COLUMNS.indexOf(String.valueOf(key).toUpperCase(Locale.ROOT)) + 1;
    if (column < 1 || column > COLUMNS.size()) {
      throw new SQLException("An array's rows have " + COLUMNS + ", and no column " + key, "07009");
    }
    return column;
  }

  private @Nullable Object read(Object key, Class<?> wanted) throws SQLException {
    if (!isOnRow()) {
      throw new SQLException("The result set is not on a row. Call next() first.", "24000");
    }
    Object value = column(key) == 1 ? (Object) (int) (firstIndex + row - 1) : values[row - 1];
    wasNull = value == null;
    if (value == null) {
      return wanted.isPrimitive() ? convert(0, wanted) : null;
    }
    return convert(value, wanted);
  }

  private static Object convert(Object value, Class<?> wanted) throws SQLException {
    Class<?> boxed = MethodType.methodType(wanted).wrap().returnType();
    Function<Object, Object> conversion =
        boxed.isInstance(value)
            ? Function.identity()
            : CONVERSIONS.getOrDefault(boxed, boxed::cast);
    try {
      return conversion.apply(value);
    } catch (ArithmeticException | ClassCastException | NumberFormatException e) {
      // Without the cause, whose message may quote the value.
      throw new SQLDataException(
          "This %s cannot be read as %s once the array's connection is closed"
              .formatted(value.getClass().getSimpleName(), wanted.getSimpleName()),
          "22018");
    }
  }

  private static BigDecimal decimal(Object value) {
    return new BigDecimal(
        value instanceof Boolean yes ? (yes ? "1" : "0") : value.toString().trim());
  }

  private static BigDecimal whole(Object value) {
    return decimal(value).setScale(0, RoundingMode.DOWN);
  }

  private static SQLException unsupported(Method method) {
    return new SQLFeatureNotSupportedException(
        method.getName() + " needs the array's connection, which is closed. Call it before that.",
        "0A000");
  }
}
