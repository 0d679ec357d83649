package dev.cistern.jdbc.internal.jmx;

import dev.cistern.Monitored;
import dev.cistern.Registration;
import dev.cistern.jdbc.DataSourceSettings;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Supplier;
import javax.management.InstanceAlreadyExistsException;
import javax.management.JMException;
import javax.management.ObjectName;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Publishes a data source under Cistern's names and under HikariCP's, which existing exporters and
 * scripts look for. Trouble with JMX is logged and never stops a pool.
 */
public final class JmxRegistration implements Registration {
  private static final Logger LOG = LoggerFactory.getLogger(JmxRegistration.class);

  private final String pool;
  private final Queue<ObjectName> registered = new ConcurrentLinkedQueue<>();

  private JmxRegistration(String pool) {
    this.pool = pool;
  }

  /** Registers the beans if {@code registerMbeans} is set, until the result is cancelled. */
  public static <T extends DataSourceSettings & Monitored> Registration register(
      T source, Runnable retireAll, Runnable suspend, Runnable resume) {
    JmxRegistration jmx = new JmxRegistration(source.name());
    if (source.isRegisterMbeans()) {
      jmx.publish("Pool", () -> new PoolBean(source, retireAll, suspend, resume));
      jmx.publish("PoolConfig", () -> new PoolConfigBean(source.name(), source));
    }
    return jmx;
  }

  /** JMX lets one MXBean instance have only one name. */
  private void publish(String type, Supplier<Object> bean) {
    String keys = "type=%s,name=%s".formatted(type, value(pool));
    String hikariKeys =
        Boolean.getBoolean("hikaricp.jmx.register2.0")
            ? keys
            : "type=" + value("%s (%s)".formatted(type, pool));
    for (String name : List.of("dev.cistern:" + keys, "com.zaxxer.hikari:" + hikariKeys)) {
      try {
        ObjectName objectName = new ObjectName(name);
        ManagementFactory.getPlatformMBeanServer().registerMBean(bean.get(), objectName);
        registered.add(objectName);
      } catch (InstanceAlreadyExistsException taken) {
        LOG.warn(
            "Pool \"{}\": the JMX name {} is taken. Give each pool its own poolName.", pool, name);
      } catch (JMException e) {
        LOG.warn("Pool \"{}\": JMX refused {}", pool, name, e);
      }
    }
  }

  private static String value(String text) {
    return text.matches("[^,=:\"*?\\n]*") ? text : ObjectName.quote(text);
  }

  @Override
  public boolean cancel() {
    boolean any = false;
    for (ObjectName name = registered.poll(); name != null; name = registered.poll()) {
      any = true;
      try {
        ManagementFactory.getPlatformMBeanServer().unregisterMBean(name);
      } catch (JMException e) {
        LOG.debug("Pool \"{}\": {} was no longer in JMX", pool, name, e);
      }
    }
    return any;
  }
}
