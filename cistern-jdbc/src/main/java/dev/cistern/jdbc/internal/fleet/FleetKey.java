package dev.cistern.jdbc.internal.fleet;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.UUID;

/**
 * The first half of every advisory lock of one fleet: a fixed byte, by which a tool can find fleets
 * whose names it does not know, and 24 bits of a hash of the name.
 *
 * <p>Each connection holds three session locks. Instances of different versions meet during a
 * deploy, so this layout must never change.
 *
 * <ul>
 *   <li>{@code (key, n)}, exclusive, for n from 1 to the budget: its permit.
 *   <li>{@code (key, -budget)}, shared: what its pool takes the budget to be.
 *   <li>{@code key << 32 | member}, shared: its pool's random id.
 * </ul>
 *
 * <p>{@code (key, 0)} is the transaction lock of the one pool that may grow just now.
 */
public record FleetKey(int value) {
  private static final int MARK = 0x63;

  /** Lists each connection of any fleet: {@code datname, key, member, budget, permit, pid}. */
  public static final String ALL_CONNECTIONS =
      """
      SELECT * FROM (
        SELECT d.datname, l.classid::int8 AS key,
          max(l.objid::int8) FILTER (WHERE l.objsubid = 1) AS member,
          max(-l.objid::int4::int8) FILTER (WHERE l.objsubid = 2 AND l.objid::int4 < 0) AS budget,
          max(l.objid::int4) FILTER (WHERE l.objsubid = 2 AND l.objid::int4 > 0) AS permit, l.pid
        FROM pg_catalog.pg_locks l JOIN pg_catalog.pg_database d ON d.oid = l.database
        WHERE l.locktype = 'advisory' AND l.granted AND l.classid::int8 >> 24 = %d
        GROUP BY d.datname, l.classid, l.pid) held
      WHERE member IS NOT NULL AND budget IS NOT NULL AND permit IS NOT NULL
      ORDER BY datname, key, member
      """
          .formatted(MARK);

  /** Returns the key of the fleet with this name. */
  public static FleetKey of(String fleetName) {
    long hash = UUID.nameUUIDFromBytes(fleetName.getBytes(UTF_8)).getLeastSignificantBits();
    return new FleetKey(MARK << 24 | (int) (hash & 0xFFFFFF));
  }
}
