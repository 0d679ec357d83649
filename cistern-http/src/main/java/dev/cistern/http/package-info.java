/** An HTTP client whose deadline holds. Start at {@link dev.cistern.http.CisternHttpClient}. */
@NullMarked
package dev.cistern.http;

import org.jspecify.annotations.NullMarked;
