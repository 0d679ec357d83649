/**
 * A data source's settings: their table, checks and loading. A running pool sees only whole,
 * immutable snapshots. Uses no other internal package.
 */
@NullMarked
package dev.cistern.jdbc.internal.config;

import org.jspecify.annotations.NullMarked;
