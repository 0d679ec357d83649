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
record FleetKey(int value) {
  private static final int MARK = 0x63;

  /** Returns the key of the fleet with this name. */
  static FleetKey of(String fleetName) {
    long hash = UUID.nameUUIDFromBytes(fleetName.getBytes(UTF_8)).getLeastSignificantBits();
    return new FleetKey(MARK << 24 | (int) (hash & 0xFFFFFF));
  }
}
