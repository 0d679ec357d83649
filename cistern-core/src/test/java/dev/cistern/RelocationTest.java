package dev.cistern;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Test;

/** Cistern under another package name, as maven-shade leaves it in an application's jar. */
class RelocationTest {
  /** As long as the real name, so that a class file stays valid when one replaces the other. */
  private static final String SHADED = "com.shop.cp";

  @Test
  void theCulpritIsTheApplicationsMethod() throws Exception {
    Callable<?> application =
        new Relocating()
            .loadClass("com.shop.Checkout")
            .asSubclass(Callable.class)
            .getConstructor()
            .newInstance();

    assertThat((String) application.call())
        .startsWith(SHADED)
        .contains("Checkout.reserveStock(Checkout.java:");
  }

  private static final class Relocating extends ClassLoader {
    Relocating() {
      super(RelocationTest.class.getClassLoader());
    }

    @Override
    protected synchronized Class<?> loadClass(String name, boolean resolve)
        throws ClassNotFoundException {
      Class<?> loaded =
          name.startsWith("com.shop.") ? findLoadedClass(name) : super.loadClass(name, resolve);
      if (loaded != null) {
        return loaded;
      }
      String file = name.replace(SHADED, "dev.cistern").replace('.', '/') + ".class";
      try (InputStream in = getResourceAsStream(file)) {
        byte[] bytes =
            new String(in.readAllBytes(), ISO_8859_1)
                .replace("dev.cistern", SHADED)
                .replace("dev/cistern", SHADED.replace('.', '/'))
                .getBytes(ISO_8859_1);
        return defineClass(name, bytes, 0, bytes.length);
      } catch (IOException e) {
        throw new ClassNotFoundException(name, e);
      }
    }
  }
}
