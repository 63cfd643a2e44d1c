package dev.hone;

import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/** The functions of libhone_jni, and those that it calls back. */
final class Native {
  static {
    System.loadLibrary("hone_jni");
  }

  private Native() {}

  static native long open(String path, Options options);
  static native long openBytes(ByteBuffer file, Options options);
  static native long openCaffe2(ByteBuffer predictNet, ByteBuffer initNet, Options options);
  static native void close(long session);

  static native float trainStep(long session, Tensor[] inputs, Tensor[] labels);
  static native Metrics evaluate(long session, Tensor[] inputs, Tensor[] labels);
  static native Tensor[] infer(long session, Tensor[] inputs);
  static native Tensor[] forward(long session, Tensor[] inputs);
  static native void backward(long session, Tensor[] inputs, Tensor[] gradients);
  static native Tensor[] extractFeatures(long session, Tensor[] inputs);
  static native void setCancelled(long session, boolean cancelled);
  static native float learningRate(long session);
  static native void setLearningRate(long session, float rate);
  static native long stepCount(long session);

  static native float[] values(long session, String glob, int kinds);
  static native void setValues(long session, float[] values, String glob, int kinds);
  static native float[] gradients(long session, String glob);
  static native void reinitialize(long session, int initializer, long seed, String glob);
  static native void replaceHead(long session, long classes, boolean keepRows, long seed);
  static native void addLora(long session, String glob, long rank, float alpha, long seed);
  static native void restoreBatchNorm(long session, Tensor[] batches);
  static native void reestimateBatchNorm(long session, Tensor[] batches);

  static native void saveCheckpoint(long session, String path);
  static native void loadCheckpoint(long session, String path);
  static native byte[] checkpointBytes(long session);
  static native void loadCheckpointBytes(long session, byte[] file);
  static native String[] loadByName(long session, String path);
  static native String note(long session, String key);
  static native void setNote(long session, String key, String text);
  static native void exportOnnx(long session, String path, boolean keepBatchNorm);

  static native Port[] inputs(long session);
  static native Port[] outputs(long session);
  static native Parameter[] parameters(long session);
  static native String[] blockers(long session);
  static native long estimateMemory(long session, Tensor[] inputs, Tensor[] labels);
  static native void releaseMemory(long session);

  // JNI's own conversions use a UTF-8 that differs beyond U+FFFF.
  static byte[] encode(Object text) {
    return text.toString().getBytes(StandardCharsets.UTF_8);
  }

  static String decode(byte[] text) {
    return new String(text, StandardCharsets.UTF_8);
  }

  /** The field that C++ spells as {@code name}: learningRate for "learning_rate". */
  static Object field(Object object, String name) throws ReflectiveOperationException {
    for (Class<?> type = object.getClass(); type != null; type = type.getSuperclass()) {
      for (Field field : type.getDeclaredFields()) {
        if (field.getName().equalsIgnoreCase(name.replace("_", ""))) return field.get(object);
      }
    }
    throw new NoSuchFieldException(name);
  }
}
