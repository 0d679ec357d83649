package dev.cistern.spring.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.jdbc.CisternDataSource;
import java.beans.PropertyDescriptor;
import java.io.IOException;
import java.lang.reflect.RecordComponent;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.springframework.beans.BeanUtils;
import org.springframework.boot.json.JsonParserFactory;
import org.springframework.core.io.Resource;
import org.springframework.core.io.support.PathMatchingResourcePatternResolver;
import org.springframework.util.ClassUtils;

/** Keeps what IDEs are told in step with the code. */
class MetadataTest {
  private static Map<String, Map<?, ?>> described(String prefix) throws IOException {
    Map<String, Map<?, ?>> described = new TreeMap<>();
    for (Resource file :
        new PathMatchingResourcePatternResolver()
            .getResources("classpath*:META-INF/spring-configuration-metadata.json")) {
      String json = file.getContentAsString(StandardCharsets.UTF_8);
      if (json.contains("cistern")) {
        for (Object each :
            (List<?>) JsonParserFactory.getJsonParser().parseMap(json).get("properties")) {
          if (each instanceof Map<?, ?> property
              && property.get("name") instanceof String name
              && name.startsWith(prefix)) {
            described.put(name.substring(prefix.length()), property);
          }
        }
      }
    }
    return described;
  }

  private static String dashed(String name) {
    return name.replaceAll("(?<=[a-z])([A-Z])", "-$1").toLowerCase(Locale.ROOT);
  }

  @Test
  void describesEverySettingWithItsTypeAndDefault() throws Exception {
    Map<String, Map<?, ?>> described = described("spring.datasource.cistern.");
    List<String> settings = new ArrayList<>();
    for (PropertyDescriptor setting :
        BeanUtils.getPropertyDescriptors(CisternDataSource.class.getSuperclass())) {
      Class<?> type = setting.getPropertyType();
      if (setting.getReadMethod() == null
          || setting.getWriteMethod() == null
          || !(BeanUtils.isSimpleValueType(type) || type == Properties.class)) {
        continue;
      }
      String name = dashed(setting.getName());
      settings.add(name);
      Map<?, ?> property = described.getOrDefault(name, Map.of());
      assertThat(property.get("type"))
          .as(name)
          .isEqualTo(ClassUtils.resolvePrimitiveIfNecessary(type).getName());
      if (property.containsKey("defaultValue")) {
        assertThat(property.get("defaultValue").toString())
            .as(name)
            .isEqualToIgnoringCase(
                setting.getReadMethod().invoke(new CisternDataSource()).toString());
      }
    }
    assertThat(described.keySet()).containsExactlyInAnyOrderElementsOf(settings);
  }

  @Test
  void describesEveryPropertyOfTheStarter() throws Exception {
    List<String> names = new ArrayList<>(List.of("http.enabled"));
    collect("", Class.forName("dev.cistern.spring.internal.CisternProperties"), names);

    assertThat(described("cistern.").keySet()).containsExactlyInAnyOrderElementsOf(names);
  }

  private static void collect(String prefix, Class<?> group, List<String> names) {
    for (RecordComponent component : group.getRecordComponents()) {
      String name = prefix + dashed(component.getName());
      if (component.getType().isRecord()) {
        collect(name + ".", component.getType(), names);
      } else {
        names.add(name);
      }
    }
  }
}
