/**
 * A cap that pools share. Free and held permits always add up to it. It knows a pool only as a
 * {@code BudgetMember}, and may use {@code util}.
 */
@NullMarked
package dev.cistern.internal.budget;

import org.jspecify.annotations.NullMarked;
