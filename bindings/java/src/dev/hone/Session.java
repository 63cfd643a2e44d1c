package dev.hone;

import java.io.File;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.LongConsumer;
import java.util.function.LongFunction;

/**
 * A model, its weights and the state of its training. hone.h gives each call's contract. Any thread
 * may call it, and a failure throws {@link HoneException}. It holds its memory until it is closed.
 */
public final class Session implements AutoCloseable {
  // Calls share it, so that close() waits for those under way.
  private final ReadWriteLock lifetime = new ReentrantReadWriteLock();
  private long handle;

  private Session(long handle) {
    this.handle = handle;
  }

  /** Opens an ONNX file. Null options are the defaults. */
  public static Session open(File model, Options options) {
    return new Session(Native.open(model.getPath(), options));
  }

  /** The same from what remains of a direct buffer, such as a mapped asset, which is not kept. */
  public static Session open(ByteBuffer model, Options options) {
    return new Session(Native.openBytes(model.slice(), options));
  }

  public static Session openCaffe2(ByteBuffer predictNet, ByteBuffer initNet, Options options) {
    return new Session(Native.openCaffe2(predictNet.slice(), initNet.slice(), options));
  }

  /** Waits for calls on other threads. Later ones throw {@link IllegalStateException}. */
  @Override
  public void close() {
    lifetime.writeLock().lock();
    try {
      if (handle != 0) Native.close(handle);
      handle = 0;
    } finally {
      lifetime.writeLock().unlock();
    }
  }

  /** Takes one step, all or nothing, and returns the batch's loss before it. */
  public float trainStep(Tensor input, Tensor labels) {
    return trainStep(Arrays.asList(input), Arrays.asList(labels));
  }

  public float trainStep(List<Tensor> inputs, List<Tensor> labels) {
    return call(session -> Native.trainStep(session, array(inputs), array(labels)));
  }

  /** Scores the model as inference runs it. */
  public Metrics evaluate(Tensor input, Tensor labels) {
    return evaluate(Arrays.asList(input), Arrays.asList(labels));
  }

  public Metrics evaluate(List<Tensor> inputs, List<Tensor> labels) {
    return call(session -> Native.evaluate(session, array(inputs), array(labels)));
  }

  /** Returns the model's outputs in its order, each in a buffer of its own. */
  public List<Tensor> infer(Tensor... inputs) {
    return list(session -> Native.infer(session, inputs.clone()));
  }

  /** Returns the outputs as training computes them, for a loss of your own. */
  public List<Tensor> forward(Tensor... inputs) {
    return list(session -> Native.forward(session, inputs.clone()));
  }

  /** Takes one step, from your loss's gradients of the outputs. */
  public void backward(List<Tensor> inputs, List<Tensor> gradients) {
    run(session -> Native.backward(session, array(inputs), array(gradients)));
  }

  /** Runs the frozen layers. Other calls take the results in place of the inputs. */
  public List<Tensor> extractFeatures(Tensor... inputs) {
    return list(session -> Native.extractFeatures(session, inputs.clone()));
  }

  /** While true, steps on any thread stop, change nothing and throw with the status CANCELLED. */
  public void setCancelled(boolean cancelled) {
    run(session -> Native.setCancelled(session, cancelled));
  }

  public float getLearningRate() {
    return call(Native::learningRate);
  }

  public void setLearningRate(float rate) {
    run(session -> Native.setLearningRate(session, rate));
  }

  public long getStepCount() {
    return call(Native::stepCount);
  }

  /** The parameters that the glob matches, end to end: those of some kinds, or else of all. */
  public float[] values(String glob, Parameter.Kind... kinds) {
    return call(session -> Native.values(session, glob, bits(kinds)));
  }

  public void setValues(float[] values, String glob, Parameter.Kind... kinds) {
    run(session -> Native.setValues(session, values, glob, bits(kinds)));
  }

  /** The latest step's, end to end. Needs {@link Options#keepGradients}. */
  public float[] gradients(String glob) {
    return call(session -> Native.gradients(session, glob));
  }

  /** Starts the parameters that the glob matches afresh. */
  public void reinitialize(String glob, Options.Initializer initializer, long seed) {
    run(session -> Native.reinitialize(session, initializer.ordinal(), seed, glob));
  }

  /** Gives the first output that many classes. With keepRows, those that it had stay trained. */
  public void replaceHead(long classes, boolean keepRows, long seed) {
    run(session -> Native.replaceHead(session, classes, keepRows, seed));
  }

  /** Freezes the matrices that the glob matches, and trains a low-rank addition to each. */
  public void addLora(String glob, long rank, float alpha, long seed) {
    run(session -> Native.addLora(session, glob, rank, alpha, seed));
  }

  /** Puts back batch norm that the exporter folded. Takes each batch's inputs in turn. */
  public void restoreBatchNorm(List<Tensor> batches) {
    run(session -> Native.restoreBatchNorm(session, array(batches)));
  }

  /** Sets the running statistics to those of the batches. Takes their inputs in turn. */
  public void reestimateBatchNorm(List<Tensor> batches) {
    run(session -> Native.reestimateBatchNorm(session, array(batches)));
  }

  /** Replaces an earlier file only once the new one is whole. */
  public void saveCheckpoint(File file) {
    run(session -> Native.saveCheckpoint(session, file.getPath()));
  }

  public void loadCheckpoint(File file) {
    run(session -> Native.loadCheckpoint(session, file.getPath()));
  }

  /** A checkpoint in memory, to encrypt or to roll back to. */
  public byte[] checkpointBytes() {
    return call(Native::checkpointBytes);
  }

  public void loadCheckpoint(byte[] file) {
    run(session -> Native.loadCheckpointBytes(session, file));
  }

  /** Takes the tensors that fit from any model's checkpoint, and returns the names of the rest. */
  public List<String> loadByName(File file) {
    return list(session -> Native.loadByName(session, file.getPath()));
  }

  /** Null if there is none. */
  public String getNote(String key) {
    return call(session -> Native.note(session, key));
  }

  /** Text of your own that checkpoints carry, such as your place in the data. */
  public void setNote(String key, String text) {
    run(session -> Native.setNote(session, key, text));
  }

  public void exportOnnx(File file) {
    exportOnnx(file, false);
  }

  /** With keepBatchNorm, the file can be trained again. */
  public void exportOnnx(File file, boolean keepBatchNorm) {
    run(session -> Native.exportOnnx(session, file.getPath(), keepBatchNorm));
  }

  public List<Port> getInputs() {
    return list(Native::inputs);
  }

  public List<Port> getOutputs() {
    return list(Native::outputs);
  }

  public List<Parameter> getParameters() {
    return list(Native::parameters);
  }

  /** What keeps the model from being trained. */
  public List<String> getBlockers() {
    return list(Native::blockers);
  }

  /** The bytes that a step with these shapes needs, or an inference where there are no labels. */
  public long estimateMemory(List<Tensor> inputs, List<Tensor> labels) {
    return call(session -> Native.estimateMemory(session, array(inputs), array(labels)));
  }

  /** Frees all that the next call can rebuild: for onTrimMemory. */
  public void releaseMemory() {
    run(Native::releaseMemory);
  }

  private <T> T call(LongFunction<T> function) {
    lifetime.readLock().lock();
    try {
      if (handle == 0) throw new IllegalStateException("the session is closed");
      return function.apply(handle);
    } finally {
      lifetime.readLock().unlock();
    }
  }

  private void run(LongConsumer function) {
    call(session -> {
      function.accept(session);
      return null;
    });
  }

  private <T> List<T> list(LongFunction<T[]> function) {
    return Arrays.asList(call(function));
  }

  // An array that no other thread has keeps the buffers alive while hone reads them.
  private static Tensor[] array(List<Tensor> tensors) {
    return tensors.toArray(new Tensor[0]);
  }

  private static int bits(Parameter.Kind[] kinds) {
    int bits = 0;
    for (Parameter.Kind kind : kinds.length > 0 ? kinds : Parameter.Kind.values()) {
      bits |= 1 << kind.ordinal();
    }
    return bits;
  }
}
