package dev.cistern.examples;

import java.io.IOException;
import java.lang.reflect.AccessibleObject;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Type;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.Stream;

/** Lists what a program can be written against, one fact a line, each after its type's name. */
final class ApiListing {
  private final SortedSet<String> lines = new TreeSet<>();

  private ApiListing() {}

  static SortedSet<String> of(Class<?>... types) {
    ApiListing listing = new ApiListing();
    Arrays.stream(types).forEach(listing::add);
    return listing.lines;
  }

  static SortedSet<String> ofPackages(Path sources, List<String> packages)
      throws IOException, ClassNotFoundException {
    ApiListing listing = new ApiListing();
    for (String name : packages) {
      try (Stream<Path> files = Files.list(sources.resolve(name.replace('.', '/')))) {
        for (String file : files.map(path -> path.getFileName().toString()).toList()) {
          if (file.matches("\\w+\\.java")) {
            listing.add(Class.forName(name + "." + file.replace(".java", "")));
          }
        }
      }
    }
    return listing.lines;
  }

  private void add(Class<?> type) {
    if (!isVisible(type.getModifiers())) {
      return;
    }
    add(type, type.toGenericString());
    Stream.concat(Stream.ofNullable(type.getGenericSuperclass()), interfacesOf(type))
        .filter(parent -> !parent.equals(Object.class))
        .filter(parent -> !(parent instanceof Class<?> plain) || isVisible(plain.getModifiers()))
        .forEach(parent -> add(type, "is a " + parent.getTypeName()));
    Arrays.stream(type.getDeclaredClasses()).forEach(this::add);
    addMembers(type, type.getDeclaredConstructors());
    // Users reach the members of a hidden superclass through the type itself.
    Class<?> owner = type;
    do {
      addMembers(type, owner.getDeclaredFields());
      addMembers(type, owner.getDeclaredMethods());
      owner = owner.getSuperclass();
    } while (owner != null && !isVisible(owner.getModifiers()));
  }

  private void add(Class<?> type, String fact) {
    String line = type.getName() + ": " + fact.replaceFirst("^public ", "");
    lines.add(line.replaceAll("\\b(java\\.lang|dev\\.cistern)\\.(?=[A-Z])", ""));
  }

  private <M extends AccessibleObject & Member> void addMembers(Class<?> type, M[] members) {
    for (M member : members) {
      if (isVisible(member.getModifiers()) && !member.isSynthetic()) {
        String owner = member.getDeclaringClass().getName();
        add(
            type,
            describe(member).replace(owner + ".", "").replaceAll("synchronized |native ", ""));
      }
    }
  }

  private static String describe(Member member) {
    if (member instanceof Method method) {
      Object fallback = method.getDefaultValue();
      return fallback == null
          ? method.toGenericString()
          : method.toGenericString().replace("abstract", "default");
    }
    return member instanceof Constructor<?> constructor
        ? constructor.toGenericString()
        : ((Field) member).toGenericString();
  }

  private static Stream<Type> interfacesOf(Class<?> type) {
    return Arrays.stream(type.getGenericInterfaces());
  }

  private static boolean isVisible(int modifiers) {
    return Modifier.isPublic(modifiers) || Modifier.isProtected(modifiers);
  }
}
