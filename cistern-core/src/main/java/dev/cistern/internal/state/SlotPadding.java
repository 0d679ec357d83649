package dev.cistern.internal.state;

/**
 * Keeps a slot's word off the cache line of whatever lies before it in memory. The cold fields of
 * {@link Slot} do the same for what lies after it.
 */
abstract class SlotPadding {
  int pad0;
  long pad1;
  long pad2;
  long pad3;
  long pad4;
  long pad5;
  long pad6;
}
