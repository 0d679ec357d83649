package dev.cistern.http.internal.connection;

import dev.cistern.Lease;
import java.util.Set;

/**
 * A borrowed connection, and the calls on it.
 *
 * @param users guarded by the {@link StreamSharing}
 */
record SharedConnection(
    Lease<PooledConnection> lease, PooledConnection connection, Set<StreamLease> users) {}
