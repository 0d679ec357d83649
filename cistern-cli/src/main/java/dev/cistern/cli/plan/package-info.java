/** The arithmetic of sizing the pools of a fleet. */
@NullMarked
package dev.cistern.cli.plan;

import org.jspecify.annotations.NullMarked;
