/** What borrowers hold in place of the driver's objects. The build writes the forwarding. */
@NullMarked
package dev.cistern.jdbc.proxy;

import org.jspecify.annotations.NullMarked;
