package dev.hone;

import java.io.File;
import java.util.Collections;
import java.util.List;

/** How to open and train a model. Each field means what its namesake in hone.h does. */
public final class Options {
  public enum Backend { CPU, REFERENCE, VULKAN }

  public enum Initializer { XAVIER, KAIMING }

  public enum Loss { AUTO, CROSS_ENTROPY, MSE, BINARY_CROSS_ENTROPY, L1, HUBER, KL }

  public enum Pixels { NONE, GREY, RGB, BGR, RGBA, BGRA }

  /** What becomes of the learning rate, counted in the optimizer's updates. */
  public static final class Schedule {
    public enum Kind { CONSTANT, STEP, EXPONENTIAL, COSINE }

    public Kind kind = Kind.CONSTANT;
    public long warmupUpdates;
    public long decayUpdates;
    public float decayFactor;
  }

  /** Factors on the learning rate and the weight decay of the weights that a glob matches. */
  public static final class Group {
    public String glob;
    public float rateFactor = 1;
    public float decayFactor = 1;

    public Group(String glob) {
      this.glob = glob;
    }
  }

  /** The loss on one output, or on those that no other term names. */
  public static final class LossTerm {
    public String output;
    public Loss kind = Loss.AUTO;
    public float weight = 1;
    public float labelSmoothing;
    public List<Float> classWeights = Collections.emptyList();
    public Long ignoredLabel;
    public float huberDelta = 1;
    public float temperature = 1;
  }

  /** What trains, beside the globs of {@link #train}. */
  public static final class Presets {
    public boolean head;
    public long lastLayers;
    public boolean biases;
    public boolean norms;
  }

  public static final class BatchNorm {
    /** Null for the model file's. */
    public Float momentum;
    public boolean frozen;
    public boolean biasedVariance;
  }

  /** (x - mean) * scale and a change of pixel format, which become part of the model. */
  public static final class Preprocessing {
    public String input;
    public List<Float> mean = Collections.emptyList();
    public List<Float> scale = Collections.emptyList();
    public boolean channelsLast;
    public Pixels pixels = Pixels.NONE;
    public Pixels modelPixels = Pixels.NONE;
    public int channelAxis;
  }

  public Optimizer optimizer = new Optimizer.Adam(1e-3f);
  public final Schedule schedule = new Schedule();
  public List<Group> groups = Collections.emptyList();
  public float clipNorm;
  public long stepsPerUpdate = 1;
  public boolean keepGradients;
  public Loss loss = Loss.AUTO;
  public List<LossTerm> lossTerms = Collections.emptyList();
  public final Presets presets = new Presets();
  public List<String> train = Collections.emptyList();
  public List<String> freeze = Collections.emptyList();
  public final BatchNorm batchNorm = new BatchNorm();
  public Backend backend = Backend.CPU;
  public int device;
  public File pipelineCache;
  public int threads;
  public long memoryBudget;
  public long seed;
  public List<String> outputs = Collections.emptyList();
  public List<String> inputShapes = Collections.emptyList();
  public long inputBatch;
  public List<Preprocessing> preprocessing = Collections.emptyList();
}
