package dev.cistern.junit;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * Fails a test that borrows from any pool, buffer pool, data source or HTTP client in this JVM and
 * does not close what it borrowed. The failure carries the stack of the borrow. Leases marked with
 * {@code expectLongHold} are left alone.
 *
 * @see LeakExtension
 */
@Documented
@Inherited
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.TYPE, ElementType.METHOD})
@ExtendWith(LeakExtension.class)
public @interface FailOnLeak {}
