package dev.cistern.benchmarks.pool;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.Driver;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Properties;
import net.bytebuddy.ByteBuddy;
import net.bytebuddy.dynamic.loading.ClassLoadingStrategy;
import net.bytebuddy.implementation.StubMethod;
import net.bytebuddy.matcher.ElementMatchers;
import org.jspecify.annotations.Nullable;

/** A driver that does nothing but make its objects, so that only the pool is measured. */
public abstract class NothingDriver implements Driver {
  private static final String URL = "jdbc:nothing:";

  // Constants, so that the compiler makes each a plain "new".
  private static final MethodHandle CONNECTION = completed(NothingConnection.class);
  private static final MethodHandle STATEMENT = completed(NothingStatement.class);
  private static final MethodHandle ROWS = completed(NothingRows.class);
  private static final MethodHandle META_DATA = completed(NothingMetaData.class);

  /** Registers the driver and returns its URL. */
  static String register() throws SQLException {
    DriverManager.registerDriver((Driver) make(completed(NothingDriver.class)));
    return URL;
  }

  @Override
  public boolean acceptsURL(String url) {
    return url.equals(URL);
  }

  @Override
  public @Nullable Connection connect(String url, Properties info) {
    return acceptsURL(url) ? (Connection) make(CONNECTION) : null;
  }

  /** Returns the constructor of a subclass whose other methods return zero, false or null. */
  private static MethodHandle completed(Class<?> type) {
    MethodHandles.Lookup lookup = MethodHandles.lookup();
    Class<?> subclass =
        new ByteBuddy()
            .subclass(type)
            .method(ElementMatchers.isAbstract())
            .intercept(StubMethod.INSTANCE)
            .make()
            .load(type.getClassLoader(), ClassLoadingStrategy.UsingLookup.of(lookup))
            .getLoaded();
    try {
      return lookup
          .findConstructor(subclass, MethodType.methodType(void.class))
          .asType(MethodType.methodType(Object.class));
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(type.getName(), e);
    }
  }

  private static Object make(MethodHandle constructor) {
    try {
      return (Object) constructor.invokeExact();
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  /** Open, valid and in auto-commit. */
  public abstract static class NothingConnection implements Connection {
    @Override
    public boolean isValid(int seconds) {
      return true;
    }

    @Override
    public boolean getAutoCommit() {
      return true;
    }

    @Override
    public int getTransactionIsolation() {
      return TRANSACTION_READ_COMMITTED;
    }

    @Override
    public DatabaseMetaData getMetaData() {
      return (DatabaseMetaData) make(META_DATA);
    }

    @Override
    public PreparedStatement prepareStatement(String sql) {
      return (PreparedStatement) make(STATEMENT);
    }
  }

  /** Answers every query. */
  public abstract static class NothingStatement implements PreparedStatement {
    @Override
    public ResultSet executeQuery() {
      return (ResultSet) make(ROWS);
    }
  }

  /** Always has another row. */
  public abstract static class NothingRows implements ResultSet {
    @Override
    public boolean next() {
      return true;
    }
  }

  /** Names no database that a pool knows. */
  public abstract static class NothingMetaData implements DatabaseMetaData {
    @Override
    public String getDatabaseProductName() {
      return "Nothing";
    }

    @Override
    public String getDriverName() {
      return "Nothing";
    }
  }
}
