/** What a Spring Boot service with JPA serves on Cistern and on HikariCP. */
@NullMarked
package dev.cistern.benchmarks.service;

import org.jspecify.annotations.NullMarked;
