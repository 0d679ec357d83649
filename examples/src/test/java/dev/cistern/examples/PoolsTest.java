package dev.cistern.examples;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.Budget;
import dev.cistern.Lease;
import dev.cistern.Lifecycle;
import dev.cistern.Pool;
import dev.cistern.Scope;
import dev.cistern.junit.FailOnLeak;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

/** The examples of the pages on pools, leaks and budgets. */
@FailOnLeak
class PoolsTest {
  private static final String SHA_OF_ABC = "ba7816bf";

  private final byte[] bytes = "abc".getBytes(StandardCharsets.UTF_8);

  static final class Parser {
    final List<String> seen = new ArrayList<>();

    boolean isSound() {
      return true;
    }

    void parse(String text) {
      seen.add(text);
    }

    void clear() {
      seen.clear();
    }
  }

  @SuppressWarnings("ClassCanBeStatic")
  class Parsers implements Lifecycle<Parser> {
    @Override
    public Parser create() {
      return new Parser();
    }

    @Override
    public boolean validate(Parser parser) {
      return parser.isSound();
    }

    @Override
    public void reset(Parser parser) {
      parser.clear();
    }
  }

  @Test
  void useAndBorrowLendTheSameResource() throws Exception {
    Pool<MessageDigest> pool =
        Pool.builder(() -> MessageDigest.getInstance("SHA-256")).name("digests").maxSize(8).build();

    byte[] hash = pool.use(digest -> digest.digest(bytes));
    assertThat(HexFormat.of().formatHex(hash)).startsWith(SHA_OF_ABC);

    try (Lease<MessageDigest> lease = pool.borrow()) {
      lease.get().update(bytes);
      hash = lease.get().digest();
    }
    assertThat(HexFormat.of().formatHex(hash)).startsWith(SHA_OF_ABC);
    assertThat(pool.stats().created()).isOne();
    pool.close();
  }

  @Test
  void resetClearsWhatALongHoldLeft() throws Exception {
    String stream = "a long document";
    try (Pool<Parser> pool = Pool.builder(new Parsers()).maxSize(1).build()) {
      try (Lease<Parser> lease = pool.borrow()) {
        lease.expectLongHold();
        lease.get().parse(stream);
      }
      assertThat(pool.<List<String>, RuntimeException>use(parser -> parser.seen)).isEmpty();
    }
  }

  @Test
  void moreTenantsThanTheBudgetAreAllServed() throws Exception {
    Budget budget = Budget.of(50);
    Function<String, Pool<Parser>> poolOf =
        tenant -> Pool.builder(Parser::new).name(tenant).maxSize(10).budget(budget).build();

    try (Scope scope = new Scope()) {
      for (int tenant = 0; tenant < 60; tenant++) {
        assertThat(scope.own(poolOf.apply("tenant-" + tenant)).use(Parser::isSound)).isTrue();
        assertThat(budget.used()).isLessThanOrEqualTo(50);
      }
    }
    assertThat(budget.used()).isZero();
  }
}
