import static java.util.stream.Collectors.joining;

import com.sun.source.util.JavacTask;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.lang.model.element.ExecutableElement;
import javax.lang.model.element.Modifier;
import javax.lang.model.element.VariableElement;
import javax.lang.model.util.ElementFilter;
import javax.lang.model.util.Elements;
import javax.tools.ToolProvider;

/**
 * Writes the forwarding half of the JDBC handles: for each interface, a subclass of its
 * hand-written base with every method whose name the base does not declare. The first rule that
 * matches a method's name says how the call is guarded. The build runs this file as a script.
 */
final class Forwarders {
  /** Needs no server, so it works on a closed handle too. */
  private static final String LOCAL = "RETURN(CALL);";

  /** Stays inside a statement or result set, which is closed before anybody else borrows. */
  private static final String CHECKED =
      "binding.checkOpen(); try { RETURN(CALL); } catch (SQLException e) { throw binding.failed(e); }";

  private static final String LIGHT = "RETURN(binding.callLight(BODY));";
  private static final String STATE = guarded("STATE");
  private static final String READ = guarded("READ");
  private static final String WRITE = guarded("WRITE");
  private static final String FREE = "binding.release(() -> CALL);";

  private static final String LOBS = "(Blob|N?Clob|Array|SQLXML|Ref)";
  private static final String WRAPPED = LOBS + "|.*MetaData|.*putStream|Reader|Writer|Object";

  private record Rule(String names, String template) {}

  private record Type(String name, String base, List<Rule> rules) {
    Type(String name, String base, Rule... rules) {
      this(name, base, List.of(rules));
    }
  }

  private static final Rule[] STATEMENT = {
    new Rule("execute(Large)?Batch", "return executeBatch(BODY);"),
    new Rule("execute.*", "RETURN(execute(SQL, BODY));"),
    new Rule("addBatch", CHECKED + " addToBatch(SQL);"),
    new Rule("clearBatch", CHECKED + " forgetBatch();"),
    new Rule("set((Large)?MaxRows|MaxFieldSize|FetchSize)", CHECKED + " limitSet();"),
    new Rule("getMoreResults", "return fetch(BODY);"),
    new Rule("getMetaData", READ.replace("BODY", "() -> binding.session.dialect.describe(raw)")),
    new Rule("getParameterMetaData", READ),
    new Rule("[gs]et" + LOBS + "|getObject", LIGHT),
    new Rule(".*", CHECKED)
  };

  private static final Rule[] VALUE = {
    new Rule("free", FREE), new Rule("set.*|truncate", WRITE), new Rule(".*", READ)
  };

  private static final List<Type> TYPES =
      List.of(
          new Type(
              "Connection",
              "ConnectionHandle",
              new Rule(
                  "createStatement",
                  "syncMode(); return track(new FORWARDING(this, callLight(BODY)));"),
              new Rule(
                  "prepare.*",
                  "var sql = SQL; syncMode(); return track(new FORWARDING(this, callIfTimed(BODY))).preparedFrom(sql);"),
              new Rule("create.*", READ),
              // They do not depend on the transaction mode, and so leave a deferred one unsent.
              new Rule(
                  "(get|clear)Warnings|getMetaData|getHoldability|nativeSQL",
                  "RETURN(callIfTimed(BODY));"),
              new Rule("setShardingKey.*", "replaceOnReturn(); " + STATE),
              new Rule(".*", STATE)),
          new Type("Statement", "StatementHandle", STATEMENT),
          new Type("PreparedStatement", "ForwardingStatement", STATEMENT),
          new Type("CallableStatement", "ForwardingPreparedStatement", STATEMENT),
          new Type(
              "ResultSet",
              "ResultSetHandle",
              new Rule(
                  "next|previous|first|last|absolute|relative|isLast|afterLast",
                  "RETURN(fetch(BODY));"),
              new Rule("(insert|update|delete)Row", WRITE),
              new Rule("refreshRow", READ),
              new Rule("get" + LOBS + "|getObject", LIGHT),
              new Rule(".*", CHECKED)),
          new Type(
              "ResultSetMetaData",
              "ResultSetMetaDataHandle",
              new Rule("get(ColumnDisplaySize|Precision|Scale|CatalogName|SchemaName)", LOCAL),
              new Rule(".*", LIGHT)),
          new Type(
              "ParameterMetaData",
              "DependentHandle",
              new Rule("getParameterCount", LOCAL),
              new Rule(".*", STATE)),
          new Type(
              "DatabaseMetaData",
              "DependentHandle",
              new Rule("get(Driver|JDBC|Database).*|getURL", LOCAL),
              new Rule("getConnection", "return binding.connection();"),
              new Rule(".*:ResultSet", READ),
              new Rule(".*", STATE)),
          new Type("Blob", "DependentHandle", VALUE),
          new Type("Clob", "DependentHandle", VALUE),
          new Type("NClob", "ForwardingClob"),
          new Type("Array", "DependentHandle", VALUE),
          new Type("SQLXML", "DependentHandle", VALUE),
          new Type("Ref", "DependentHandle", VALUE));

  private Forwarders() {}

  /** Takes the folder of the hand-written handles, and the folder to write to. */
  public static void main(String[] folders) throws IOException {
    // The interfaces as of the oldest Java we run on, whichever JDK builds.
    var options = List.of("--release", "17");
    var task = ToolProvider.getSystemJavaCompiler().getTask(null, null, null, options, null, null);
    Elements jdk = ((JavacTask) task).getElements();
    Path target = Files.createDirectories(Path.of(folders[1]));
    for (Type type : TYPES) {
      String source = source(type, jdk, handWritten(Path.of(folders[0]), type.base()));
      Path file = target.resolve("Forwarding" + type.name() + ".java");
      // An untouched file spares a recompilation.
      if (!Files.exists(file) || !Files.readString(file).equals(source)) {
        Files.writeString(file, source);
      }
    }
  }

  /** Returns the source of a class and its superclasses, as far as they are written by hand. */
  private static String handWritten(Path folder, String name) throws IOException {
    Path file = folder.resolve(name + ".java");
    if (!Files.exists(file)) {
      return "";
    }
    String source = Files.readString(file);
    Matcher parent = Pattern.compile("class " + name + " extends (\\w+)").matcher(source);
    return parent.find() ? source + handWritten(folder, parent.group(1)) : source;
  }

  private static String guarded(String phase) {
    return "RETURN(binding.call(CallKind." + phase + ", BODY));";
  }

  private static String source(Type type, Elements jdk, String base) {
    boolean connection = type.name().equals("Connection");
    String methods =
        ElementFilter.methodsIn(jdk.getTypeElement("java.sql." + type.name()).getEnclosedElements())
            .stream()
            .filter(method -> !method.getModifiers().contains(Modifier.STATIC))
            .filter(method -> !method.getModifiers().contains(Modifier.PRIVATE))
            .filter(method -> !declares(base, method))
            .map(method -> method(type, method, jdk.isDeprecated(method)))
            .collect(joining());
    return """
        // Written by src/build/Forwarders.java.
        package dev.cistern.jdbc.internal.handle;

        import dev.cistern.Lease;
        import dev.cistern.jdbc.internal.session.*;
        import java.sql.*;

        class Forwarding%1$s extends %2$s implements %1$s {
        %3$s%4$s}
        """
        .formatted(
            type.name(),
            type.base(),
            connection ? CONNECTION_HEAD : head(type, base.isEmpty() ? "binding, raw" : "binding"),
            connection ? methods.replace("binding", "this").replace("raw.", "raw().") : methods);
  }

  // Every borrow allocates one, so it has no field for what its session knows.
  private static final String CONNECTION_HEAD =
      """
        ForwardingConnection(Lease<Session> lease, Session session) {
          super(lease, session);
        }
      """;

  private static String head(Type type, String superArguments) {
    return """
          private final %1$s raw;

          Forwarding%1$s(SessionBinding binding, %1$s raw) {
            super(%2$s);
            this.raw = raw;
          }

          @Override
          %1$s raw() {
            return raw;
          }
        """
        .formatted(type.name(), superArguments);
  }

  private static boolean declares(String base, ExecutableElement method) {
    return Pattern.compile("public [^(=]* " + method.getSimpleName() + "\\(").matcher(base).find();
  }

  private static String method(Type type, ExecutableElement method, boolean deprecated) {
    String name = method.getSimpleName().toString();
    String returns = method.getReturnType().toString();
    List<String> parameters = new ArrayList<>();
    List<String> arguments = new ArrayList<>();
    StringBuilder unwrapping = new StringBuilder();
    for (VariableElement parameter : method.getParameters()) {
      String given = "p" + parameters.size();
      parameters.add(parameter.asType() + " " + given);
      // Drivers expect their own objects back.
      if (simple(parameter.asType().toString()).matches(LOBS + "|Object")) {
        unwrapping.append("var raw%1$s = Handles.raw(binding, %1$s); ".formatted(given));
        arguments.add("raw" + given);
      } else {
        arguments.add(given);
      }
    }
    String template =
        type.rules().stream()
            .filter(rule -> (name + ":" + simple(returns)).matches("(" + rule.names() + ")(:.*)?"))
            .findFirst()
            .orElseThrow()
            .template();
    String body =
        template
            .replaceAll("RETURN\\((.*?)\\);", returning(method))
            .replace("BODY", returns.equals("void") ? "() -> { CALL; return null; }" : "() -> CALL")
            .replace("CALL", "raw." + name + "(" + String.join(", ", arguments) + ")")
            .replace("FORWARDING", "Forwarding" + simple(returns))
            .replaceAll("\\bSQL\\b", arguments.isEmpty() ? "prepared()" : "binding.classify(p0)");
    return "\n  %s@Override\n  public %s%s %s(%s)%s {\n    %s%s\n  }\n"
        .formatted(
            deprecated ? "@Deprecated " : "",
            generics(method),
            returns,
            name,
            String.join(", ", parameters),
            method.getThrownTypes().isEmpty() ? "" : " throws SQLException",
            unwrapping,
            body);
  }

  /** Returns the statement that hands $1 to the caller, wrapped as its type requires. */
  private static String returning(ExecutableElement method) {
    String returns = simple(method.getReturnType().toString());
    if (returns.equals("T") && method.getSimpleName().contentEquals("getObject")) {
      return "return Handles.wrap(binding, $1, p1);";
    }
    return switch (returns) {
      case "void" -> "$1;";
      case "ResultSet" -> "return rows($1);";
      default ->
          returns.matches(WRAPPED)
              ? "return Handles.wrap(binding, $1, " + method.getReturnType() + ".class);"
              : "return $1;";
    };
  }

  private static String generics(ExecutableElement method) {
    return method.getTypeParameters().stream()
        .map(variable -> "<" + variable + " extends " + variable.getBounds().get(0) + "> ")
        .collect(joining());
  }

  private static String simple(String type) {
    return type.replaceAll("\\w+\\.", "");
  }
}
