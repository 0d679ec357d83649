/** Real and misbehaving HTTP servers and proxies. */
@NullMarked
package dev.cistern.testbed.http;

import org.jspecify.annotations.NullMarked;
