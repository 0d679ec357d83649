package dev.cistern.jdbc.internal.endpoint;

import dev.cistern.jdbc.SessionReset;
import dev.cistern.jdbc.internal.config.DataSourceConfig;
import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.pgbouncer.PoolerSupport;
import dev.cistern.jdbc.internal.session.Session;
import dev.cistern.jdbc.internal.session.SessionOwner;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The one line that says what a pool has found, and which guarantee is reduced or costs more. */
final class StartReport {
  private static final Logger LOG = LoggerFactory.getLogger(StartReport.class);

  private final List<String> sentences = new ArrayList<>();
  private boolean warns;

  private StartReport() {}

  /** Takes the pool's first session, before it is lent. */
  static void log(SessionOwner owner, Session session, PoolerSupport pooler) {
    StartReport report = new StartReport();
    report.sentences.add(owner.subject() + " connected to " + found(session.connection) + ".");
    if (!pooler.describe().isEmpty()) {
      report.add(pooler.describe(), pooler.differsFromSetting());
    }
    DataSourceConfig settings = owner.settings();
    if (settings.sessionReset() == SessionReset.NEVER) {
      report.add(
          "With sessionReset=NEVER, what one borrower changes in a session passes to the next.",
          false);
    } else {
      if (!session.interceptor.sharesServerSession()) {
        report.describeReset(session, settings);
      }
      if (session.hasCatalog()) {
        report.add(owner.catalog().takeFinding(), owner.catalog().isHidden());
      }
    }
    String line = String.join(" ", report.sentences);
    if (report.warns) {
      LOG.warn("{}", line);
    } else {
      LOG.info("{}", line);
    }
  }

  private static String found(Connection connection) {
    try {
      DatabaseMetaData is = connection.getMetaData();
      return "%s %s through %s %d.%d"
          .formatted(
              is.getDatabaseProductName(),
              String.valueOf(is.getDatabaseProductVersion()).lines().findFirst().orElse(""),
              is.getDriverName(),
              is.getDriverMajorVersion(),
              is.getDriverMinorVersion());
    } catch (SQLException | RuntimeException e) {
      return "a database that does not tell its name";
    }
  }

  private void describeReset(Session session, DataSourceConfig settings) {
    String obstacle = session.resetObstacle();

    if (obstacle == null) {
      add(
          settings.sessionResetSql() == null
              ? ""
              : "Cistern resets its sessions itself, so sessionResetSql is not used.",
          false);
    } else if (settings.sessionResetSql() != null) {
      add(
          "Sessions are reset with sessionResetSql"
              + (session.hasCatalog() ? "." : ", after every borrower who runs SQL."),
          false);
    } else if (session.dialect.storage() == Dialect.Storage.PRIVATE_MEMORY) {
      add(
          "A changed session stays as it is, because %s, and the in-memory database would end with it. Set sessionResetSql."
              .formatted(obstacle),
          true);
    } else {
      add(
          "A connection whose session may have changed is replaced, because %s. Set sessionResetSql to spare those logins."
              .formatted(obstacle),
          true);
    }
  }

  private void add(String sentence, boolean warning) {
    if (!sentence.isEmpty()) {
      sentences.add(sentence);
      warns |= warning;
    }
  }
}
