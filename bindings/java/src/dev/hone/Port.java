package dev.hone;

/** One of a model's inputs or outputs. */
public final class Port {
  public final String name;
  public final Tensor.Type type;
  /** With -1 for a free axis; null where the rank is unknown. */
  public final long[] shape;

  Port(String name, int typeCode, long[] shape) {
    this.name = name;
    this.type = Tensor.Type.of(typeCode);
    this.shape = shape;
  }
}
