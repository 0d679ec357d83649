package dev.cistern.examples.kotlin

import dev.cistern.Deadline
import dev.cistern.jdbc.CisternDataSource
import dev.cistern.testbed.Postgres
import java.sql.SQLTimeoutException
import java.time.Duration
import kotlin.coroutines.AbstractCoroutineContextElement
import kotlin.coroutines.CoroutineContext
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.ThreadContextElement
import kotlinx.coroutines.async
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.withContext
import kotlinx.coroutines.yield
import org.assertj.core.api.Assertions.assertThat
import org.jetbrains.exposed.v1.core.Table
import org.jetbrains.exposed.v1.jdbc.Database
import org.jetbrains.exposed.v1.jdbc.insert
import org.jetbrains.exposed.v1.jdbc.transactions.suspendTransaction
import org.junit.jupiter.api.Test

/** Enters the deadline on whichever thread the coroutine resumes. */
class Within(private val deadline: Deadline) :
  AbstractCoroutineContextElement(Within), ThreadContextElement<Deadline.Entered> {
  companion object : CoroutineContext.Key<Within>

  override fun updateThreadContext(context: CoroutineContext) = deadline.enter()

  override fun restoreThreadContext(context: CoroutineContext, oldState: Deadline.Entered) =
    oldState.close()
}

/** Inside two deadlines the earlier one holds, after a suspension too. */
suspend fun <T> withDeadline(limit: Duration, work: suspend () -> T): T =
  withContext(Within(Deadline.after(limit).call<_, Exception> { Deadline.current().get() })) { work() }

object Orders : Table("orders") {
  val seconds = integer("seconds")
}

class ExposedTest {
  @Test
  fun theDeadlineFollowsTheCoroutineIntoItsTransaction(): Unit = runBlocking {
    val shop = Postgres.shared().newDatabase()
    shop.execute("create table orders (seconds int)")
    CisternDataSource().use { pool ->
      pool.jdbcUrl = shop.url("user=" + shop.user(), "password=" + shop.password())
      val db = Database.connect(pool)
      suspend fun place(wait: Int) =
        withContext(Dispatchers.IO) {
          suspendTransaction(db) {
            Orders.insert { it[seconds] = wait }
            yield()
            exec("select pg_sleep($wait)")
          }
        }

      place(0)
      val failure = runCatching { withDeadline(Duration.ofMillis(500)) { place(60) } }

      assertThat(generateSequence(failure.exceptionOrNull()) { it.cause }.toList())
        .hasAtLeastOneElementOfType(SQLTimeoutException::class.java)
      assertThat(shop.column("select seconds from orders")).containsExactly("0")
      assertThat(pool.stats().inUse()).isZero()
    }
  }

  @Test
  fun theEarlierDeadlineHoldsAndNoOtherCoroutineSeesIt(): Unit = runBlocking {
    val neighbour = async { Deadline.current() }
    val inner =
      withDeadline(Duration.ofMinutes(1)) {
        withDeadline(Duration.ofHours(1)) {
          withContext(Dispatchers.Default) { Deadline.current().get().remaining() }
        }
      }

    assertThat(inner).isLessThan(Duration.ofMinutes(2))
    assertThat(neighbour.await()).isEmpty()
    assertThat(Deadline.current()).isEmpty()
  }
}
