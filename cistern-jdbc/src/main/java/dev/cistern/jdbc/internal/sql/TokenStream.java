package dev.cistern.jdbc.internal.sql;

import com.google.errorprone.annotations.CanIgnoreReturnValue;

/** A cursor over one statement at a time, which sees two tokens back and one ahead. */
final class TokenStream {
  final MentionScanner mentions;

  private final Lexer lexer;
  private String beforePrevious = Lexer.END;
  private String previous = Lexer.END;
  private String current;
  private String next;

  TokenStream(Lexer lexer, SqlSyntax syntax) {
    this.mentions = new MentionScanner(syntax);
    this.lexer = lexer;
    current = lexer.next();
    next = lexer.next();
  }

  String beforePrevious() {
    return beforePrevious;
  }

  String previous() {
    return previous;
  }

  String current() {
    return current;
  }

  String next() {
    return next;
  }

  boolean at(String token) {
    return current.equals(token);
  }

  /** Returns whether the statement has a token left. */
  boolean hasMore() {
    return !current.isEmpty() && !at(";");
  }

  /** Returns the current token and moves on, but never past the statement's end. */
  @CanIgnoreReturnValue
  String take() {
    String taken = current;
    if (hasMore()) {
      shift();
    }
    return taken;
  }

  /** Moves past this keyword if it is here, and is not the first part of a dotted name. */
  @CanIgnoreReturnValue
  boolean accept(String keyword) {
    boolean found = at(keyword) && !next.equals(".");
    if (found) {
      shift();
    }
    return found;
  }

  /** Takes a name with all its dotted parts. The result is empty if there is no name here. */
  String takeName() {
    StringBuilder name = new StringBuilder();
    while (Lexer.isName(current)) {
      name.append(Lexer.unquoted(take()));
      if (!at(".")) {
        break;
      }
      name.append(take());
    }
    return name.toString();
  }

  /** Moves to the next statement, and returns whether there is one. */
  boolean nextStatement() {
    while (hasMore()) {
      shift();
    }
    if (current.isEmpty()) {
      return false;
    }
    shift();
    return true;
  }

  private void shift() {
    mentions.see(previous, current, next);
    beforePrevious = previous;
    previous = current;
    current = next;
    next = lexer.next();
  }
}
