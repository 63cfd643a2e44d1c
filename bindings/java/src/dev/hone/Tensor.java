package dev.hone;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;

/**
 * A row-major array in a direct buffer, which hone reads in place. It views what lay between the
 * buffer's position and limit when it was made, so fill the buffer again and use the tensor again.
 */
public final class Tensor {
  /** hone converts the values of any type, and does not rescale them. */
  public enum Type {
    FLOAT32(1, 4),
    UINT8(2, 1),
    INT8(3, 1),
    UINT16(4, 2),
    INT16(5, 2),
    INT32(6, 4),
    INT64(7, 8),
    BOOL(9, 1),
    FLOAT16(10, 2),
    FLOAT64(11, 8),
    UINT32(12, 4),
    UINT64(13, 8),
    BFLOAT16(16, 2);

    final int code;
    final int bytes;

    Type(int code, int bytes) {
      this.code = code;
      this.bytes = bytes;
    }

    static Type of(int code) {
      for (Type type : values()) {
        if (type.code == code) return type;
      }
      throw new IllegalArgumentException("no hone_type is " + code);
    }
  }

  private final Buffer data;
  private final long byteSize;
  private final int typeCode;
  private final long[] shape;
  private final String name;
  private final long rowStride;

  private Tensor(Buffer data, long byteSize, int typeCode, long[] shape, String name, long stride) {
    this.data = data;
    this.byteSize = byteSize;
    this.typeCode = typeCode;
    this.shape = shape;
    this.name = name;
    this.rowStride = stride;
  }

  private static Tensor view(Buffer slice, int unit, ByteOrder order, Type type, long[] shape) {
    if (!slice.isDirect() || (type.bytes > 1 && order != ByteOrder.nativeOrder())) {
      throw new IllegalArgumentException(
          "a tensor needs ByteBuffer.allocateDirect(size).order(ByteOrder.nativeOrder())");
    }
    return new Tensor(slice, (long) slice.capacity() * unit, type.code, shape.clone(), null, 0);
  }

  public static Tensor of(ByteBuffer buffer, Type type, long... shape) {
    return view(buffer.slice(), 1, buffer.order(), type, shape);
  }

  public static Tensor of(FloatBuffer buffer, long... shape) {
    return view(buffer.slice(), Float.BYTES, buffer.order(), Type.FLOAT32, shape);
  }

  public static Tensor of(IntBuffer buffer, long... shape) {
    return view(buffer.slice(), Integer.BYTES, buffer.order(), Type.INT32, shape);
  }

  public static Tensor of(LongBuffer buffer, long... shape) {
    return view(buffer.slice(), Long.BYTES, buffer.order(), Type.INT64, shape);
  }

  /** Zeros, in a buffer of its own. */
  public static Tensor allocate(Type type, long... shape) {
    int size = type.bytes;
    for (long extent : shape) size = Math.multiplyExact(size, Math.toIntExact(extent));
    return of(ByteBuffer.allocateDirect(size).order(ByteOrder.nativeOrder()), type, shape);
  }

  static Tensor copyOf(ByteBuffer bytes, int typeCode, long[] shape, String name) {
    Tensor tensor = allocate(Type.of(typeCode), shape).named(name);
    tensor.bytes().put(bytes);
    return tensor;
  }

  /** For the input, or as the labels of the output, of that name. */
  public Tensor named(String name) {
    return new Tensor(data, byteSize, typeCode, shape, name, rowStride);
  }

  /** For pixels of [N, H, W, C] whose rows start that many bytes apart, as a camera's do. */
  public Tensor withRowStride(long bytes) {
    return new Tensor(data, byteSize, typeCode, shape, name, bytes);
  }

  /** Null unless it was named. */
  public String getName() {
    return name;
  }

  public Type getType() {
    return Type.of(typeCode);
  }

  public long[] getShape() {
    return shape.clone();
  }

  /** A new view of the same memory, for a tensor that was allocated or made of a ByteBuffer. */
  public ByteBuffer bytes() {
    if (data instanceof ByteBuffer) {
      return ((ByteBuffer) data).duplicate().order(ByteOrder.nativeOrder());
    }
    throw new IllegalStateException("the tensor was not made of a ByteBuffer");
  }

  /** A new view of the same memory. */
  public FloatBuffer floats() {
    require(Type.FLOAT32);
    return data instanceof FloatBuffer ? ((FloatBuffer) data).duplicate() : bytes().asFloatBuffer();
  }

  /** A new view of the same memory. */
  public IntBuffer ints() {
    require(Type.INT32);
    return data instanceof IntBuffer ? ((IntBuffer) data).duplicate() : bytes().asIntBuffer();
  }

  /** A new view of the same memory. */
  public LongBuffer longs() {
    require(Type.INT64);
    return data instanceof LongBuffer ? ((LongBuffer) data).duplicate() : bytes().asLongBuffer();
  }

  private void require(Type type) {
    if (typeCode != type.code) throw new IllegalStateException("the tensor holds " + getType());
  }
}
