package dev.hone;

/** One of a model's floating-point constants. */
public final class Parameter {
  /** In the order of {@code hone_value_kind}'s bits. */
  public enum Kind { TRAINED, FROZEN, STATISTICS }

  public final String name;
  public final long[] shape;
  public final boolean trains;
  /** Why it trains or does not: "filter", "running statistic". */
  public final String reason;

  Parameter(String name, long[] shape, boolean trains, String reason) {
    this.name = name;
    this.shape = shape;
    this.trains = trains;
    this.reason = reason;
  }
}
