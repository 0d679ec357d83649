package dev.cistern.jdbc.internal.handle;

import dev.cistern.Lease;
import dev.cistern.jdbc.CisternConnection;
import dev.cistern.jdbc.internal.session.Session;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.Reader;
import java.io.Writer;
import java.sql.Array;
import java.sql.Blob;
import java.sql.Clob;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.NClob;
import java.sql.ParameterMetaData;
import java.sql.Ref;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.SQLXML;
import java.sql.Statement;
import java.sql.Wrapper;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Puts handles around the driver's objects, and takes them off again. */
public final class Handles {
  private record Kind<T>(
      Class<T> type, java.util.function.BiFunction<SessionBinding, T, T> handle) {
    T wrap(SessionBinding binding, Object value) {
      T wrapped = handle.apply(binding, type.cast(value));
      // Other pools wrap these two as well, so nobody casts them.
      return type.isInterface() && type != ResultSet.class && type != DatabaseMetaData.class
          ? Facade.of(binding, wrapped, value, type)
          : wrapped;
    }
  }

  // A driver's class may be several of these, so the more particular come first.
  private static final List<Kind<?>> KINDS =
      List.of(
          new Kind<>(
              ResultSet.class,
              (binding, rows) -> binding.track(new ForwardingResultSet(binding, rows))),
          new Kind<>(ResultSetMetaData.class, ForwardingResultSetMetaData::new),
          new Kind<>(DatabaseMetaData.class, ForwardingDatabaseMetaData::new),
          new Kind<>(ParameterMetaData.class, ForwardingParameterMetaData::new),
          new Kind<>(Array.class, ForwardingArray::new),
          new Kind<>(NClob.class, ForwardingNClob::new),
          new Kind<>(Clob.class, ForwardingClob::new),
          new Kind<>(Blob.class, ForwardingBlob::new),
          new Kind<>(SQLXML.class, ForwardingSQLXML::new),
          new Kind<>(Ref.class, ForwardingRef::new),
          new Kind<>(InputStream.class, StreamHandles.Input::new),
          new Kind<>(OutputStream.class, StreamHandles.Output::new),
          new Kind<>(Reader.class, StreamHandles.TextInput::new),
          new Kind<>(Writer.class, StreamHandles.TextOutput::new));

  private Handles() {}

  /** Returns the connection that the holder of this lease gets. */
  public static CisternConnection lend(Lease<Session> lease) {
    Session session = lease.get();
    ConnectionHandle handle = new ForwardingConnection(lease, session);
    session.loans.begin();
    return handle;
  }

  /** Returns the session behind a handle that is open; null for any other connection. */
  public static @Nullable Session sessionOf(Connection connection) {
    return Facade.peel(connection) instanceof Connection handle
            && ReleasingConnection.loanOf(handle) instanceof SessionBinding binding
            && binding.isOpen()
        ? binding.session
        : null;
  }

  /** Makes a lent connection read-only, also where the driver's setter does not. */
  public static void refuseWrites(Connection connection) throws SQLException {
    ((ConnectionHandle) connection).refuseWrites();
  }

  /** Closes a lent connection, and returns the failure that {@code close} keeps to itself. */
  public static Optional<Exception> close(Connection connection) {
    return Optional.ofNullable(((SessionBinding) connection).end(true));
  }

  /** Returns what the borrower gets in place of a value that it asked for as this type. */
  static <T> @Nullable T wrap(SessionBinding binding, @Nullable T value, Class<T> type)
      throws SQLException {
    if (value == null || isPlain(value)) {
      return value;
    }
    if (value instanceof Array array && type.isAssignableFrom(Array.class)) {
      ArrayValue copy = ArrayValue.copyOf(binding, array);
      if (copy != null) {
        return type.cast(Facade.of(binding, copy, array, Array.class));
      }
    }
    boolean attached = false;
    for (Kind<?> kind : KINDS) {
      if (kind.type.isInstance(value)) {
        if (binding.outer != null && !Wrapper.class.isAssignableFrom(kind.type)) {
          binding.outer.pin(); // A large object, array or stream may be used at any time.
        }
        if (type.isAssignableFrom(kind.type)) {
          return type.cast(kind.wrap(binding, value));
        }
        attached = true;
      }
    }
    if (attached && binding.isOpen()) {
      binding.letEscape(type, value); // It was asked for by the driver's own class.
    }
    return value;
  }

  /** Spares the common column values a search through the interfaces. */
  private static boolean isPlain(Object value) {
    return value instanceof String
        || value instanceof Number
        || value instanceof Boolean
        || value instanceof java.util.Date
        || value instanceof byte[]
        || value instanceof UUID;
  }

  /** Returns the driver's object behind a parameter that is a handle, for a call on this loan. */
  @SuppressWarnings({"unchecked", "ReferenceEquality"})
  static <T> @Nullable T raw(SessionBinding binding, @Nullable T value) throws SQLException {
    if (!(Facade.peel(value) instanceof DependentHandle handle)) {
      return value;
    }
    if (handle.binding != binding && handle instanceof ArrayValue array) {
      return (T) array.on(binding);
    }
    handle.binding.checkOpen();
    return (T) handle.raw();
  }

  static <T> T unwrap(SessionBinding binding, Object handle, Object raw, Class<T> type)
      throws SQLException {
    if (type.isInstance(handle)) {
      // Other pools answer a JDBC interface with the driver's object, which callers then cast.
      return type.isInterface() && type.isInstance(raw)
          ? Facade.of(binding, type.cast(handle), behindPoolsOwn(binding, raw), type)
          : type.cast(handle);
    }
    T own =
        binding.exposeDriverObject(
            () -> {
              if (type.isInstance(raw)) {
                return type.cast(raw);
              }
              if (raw instanceof Wrapper wrapper) {
                return wrapper.unwrap(type);
              }
              throw new SQLException(raw.getClass().getName() + " is no " + type.getName());
            });
    Session session = binding.session;
    if (type.isInterface() && session.driverAccess.isGuarded() && session.dialect.knowsDriver()) {
      Object facade =
          handle instanceof Connection connection
              ? Facade.of(binding, connection, own, Connection.class)
              : Facade.of(binding, (Wrapper) handle, own, Wrapper.class);
      if (type.isInstance(facade)) {
        return type.cast(facade);
      }
    }
    if (needsFacade(binding, handle)) {
      throw new SQLFeatureNotSupportedException(
          "Behind a pooler that shares server sessions, SQL sent through a %s could change them for other clients. Unwrap to one of the driver's interfaces instead, such as PGConnection or BaseConnection."
              .formatted(type.getName()),
          "0A000");
    }
    binding.letEscape(type, own);
    return own;
  }

  /** Behind a pooler, the session's connection is one that the pool has put around the driver's. */
  private static Object behindPoolsOwn(SessionBinding binding, Object raw) throws SQLException {
    return raw instanceof Connection connection && binding.session.interceptor.sharesServerSession()
        ? binding.callDirect(() -> connection.unwrap(Connection.class))
        : raw;
  }

  private static boolean needsFacade(SessionBinding binding, Object handle) {
    return (handle instanceof Connection || handle instanceof Statement)
        && binding.session.interceptor.sharesServerSession()
        && binding.session.driverAccess.isGuarded();
  }

  static boolean isWrapperFor(SessionBinding binding, Object handle, Object raw, Class<?> type)
      throws SQLException {
    return type.isInstance(handle)
        || binding.callDirect(
            () ->
                (type.isInterface() || !needsFacade(binding, handle))
                    && (type.isInstance(raw)
                        || (raw instanceof Wrapper wrapper && wrapper.isWrapperFor(type))));
  }
}
