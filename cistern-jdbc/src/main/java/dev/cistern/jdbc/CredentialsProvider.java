package dev.cistern.jdbc;

/** Supplies credentials that change, such as rotated passwords and short-lived tokens. */
@FunctionalInterface
public interface CredentialsProvider {
  /**
   * Returns the credentials for one connect. The pool keeps no copy, and may call this from several
   * of its threads at once. The call counts against {@code connectTimeout}.
   *
   * @throws Exception to fail this connect; the pool logs it, backs off and tries again
   */
  Credentials getCredentials() throws Exception;
}
