package dev.hone;

/** With PyTorch's formulas and defaults. */
public abstract class Optimizer {
  final String kind;
  public float learningRate;
  public float weightDecay;

  private Optimizer(String kind, float learningRate, float weightDecay) {
    this.kind = kind;
    this.learningRate = learningRate;
    this.weightDecay = weightDecay;
  }

  public static final class Sgd extends Optimizer {
    public float momentum;
    public boolean nesterov;

    public Sgd(float learningRate) {
      super("sgd", learningRate, 0);
    }
  }

  public static class Adam extends Optimizer {
    public float beta1 = 0.9f;
    public float beta2 = 0.999f;
    public float epsilon = 1e-8f;

    public Adam(float learningRate) {
      this("adam", learningRate, 0);
    }

    private Adam(String kind, float learningRate, float weightDecay) {
      super(kind, learningRate, weightDecay);
    }
  }

  public static final class AdamW extends Adam {
    public AdamW(float learningRate) {
      super("adamw", learningRate, 0.01f);
    }
  }
}
