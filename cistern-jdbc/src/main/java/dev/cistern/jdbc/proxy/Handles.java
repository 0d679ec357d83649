package dev.cistern.jdbc.proxy;

import dev.cistern.Lease;
import dev.cistern.jdbc.CisternConnection;
import dev.cistern.jdbc.session.Session;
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
import java.sql.SQLXML;
import java.sql.Wrapper;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Puts handles around the driver's objects, and takes them off again. */
public final class Handles {
  private record Kind<T>(Class<T> type, java.util.function.BiFunction<Loan, T, T> handle) {
    T wrap(Loan loan, Object value) {
      return handle.apply(loan, type.cast(value));
    }
  }

  // A driver's class may be several of these, so the more particular come first.
  private static final List<Kind<?>> KINDS =
      List.of(
          new Kind<>(
              ResultSet.class, (loan, rows) -> loan.track(new ForwardingResultSet(loan, rows))),
          new Kind<>(ResultSetMetaData.class, ForwardingResultSetMetaData::new),
          new Kind<>(DatabaseMetaData.class, ForwardingDatabaseMetaData::new),
          new Kind<>(ParameterMetaData.class, ForwardingParameterMetaData::new),
          new Kind<>(Array.class, ForwardingArray::new),
          new Kind<>(NClob.class, ForwardingNClob::new),
          new Kind<>(Clob.class, ForwardingClob::new),
          new Kind<>(Blob.class, ForwardingBlob::new),
          new Kind<>(SQLXML.class, ForwardingSQLXML::new),
          new Kind<>(Ref.class, ForwardingRef::new),
          new Kind<>(InputStream.class, Streams.Input::new),
          new Kind<>(OutputStream.class, Streams.Output::new),
          new Kind<>(Reader.class, Streams.TextInput::new),
          new Kind<>(Writer.class, Streams.TextOutput::new));

  private Handles() {}

  /** Returns the connection that the holder of this lease gets. */
  public static CisternConnection lend(Lease<Session> lease) {
    Session session = lease.get();
    ConnectionHandle handle = new ForwardingConnection(lease, session);
    session.lent();
    return handle;
  }

  /** Returns the session behind a handle that is open; null for any other connection. */
  public static @Nullable Session sessionOf(Connection connection) {
    return connection instanceof Loan loan && loan.isOpen() ? loan.session : null;
  }

  /** Makes a lent connection read-only, also where the driver's setter does not. */
  public static void refuseWrites(Connection connection) throws SQLException {
    ((ConnectionHandle) connection).refuseWrites();
  }

  /** Closes a lent connection, and returns the failure that {@code close} keeps to itself. */
  public static Optional<Exception> close(Connection connection) {
    return Optional.ofNullable(((Loan) connection).end(true));
  }

  /** Returns what the borrower gets in place of a value that it asked for as this type. */
  static <T> @Nullable T wrap(Loan loan, @Nullable T value, Class<T> type) {
    if (value == null || isPlain(value)) {
      return value;
    }
    boolean attached = false;
    for (Kind<?> kind : KINDS) {
      if (kind.type.isInstance(value)) {
        if (type.isAssignableFrom(kind.type)) {
          return type.cast(kind.wrap(loan, value));
        }
        attached = true;
      }
    }
    if (attached && loan.isOpen()) {
      loan.session.residue.escaped(); // It was asked for by the driver's own class.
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

  /** Returns the driver's object behind a parameter that is a handle. */
  @SuppressWarnings("unchecked")
  static <T> @Nullable T raw(@Nullable T value) throws SQLException {
    if (value instanceof Attachment handle) {
      handle.loan.checkOpen();
      return (T) handle.raw();
    }
    return value;
  }

  static <T> T unwrap(Loan loan, Object handle, Object raw, Class<T> type) throws SQLException {
    if (type.isInstance(handle)) {
      return type.cast(handle);
    }
    return loan.escape(
        () -> {
          if (type.isInstance(raw)) {
            return type.cast(raw);
          }
          if (raw instanceof Wrapper wrapper) {
            return wrapper.unwrap(type);
          }
          throw new SQLException(raw.getClass().getName() + " is no " + type.getName());
        });
  }

  static boolean isWrapperFor(Loan loan, Object handle, Object raw, Class<?> type)
      throws SQLException {
    return type.isInstance(handle)
        || loan.untimed(
            () ->
                type.isInstance(raw)
                    || (raw instanceof Wrapper wrapper && wrapper.isWrapperFor(type)));
  }
}
