/** What JDBC pools answer in time when more arrives than the database can serve. */
@NullMarked
package dev.cistern.benchmarks.overload;

import org.jspecify.annotations.NullMarked;
