/** What the pool does differently behind a pooler such as PgBouncer. */
@NullMarked
package dev.cistern.jdbc.pooler;

import org.jspecify.annotations.NullMarked;
